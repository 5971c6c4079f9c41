import Definitions.Def_Tally

namespace Tally

theorem pow_one (a : Tally) : a.pow one = a := by sorry

end Tally
