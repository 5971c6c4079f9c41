import Definitions.Def_Tally

namespace Tally

theorem pow_two (a : Tally) : a.pow two = a.mul a := by sorry

end Tally
