import Definitions.Def_Tally

namespace Tally

theorem one_mul (a : Tally) : one.mul a = a := by sorry

end Tally
