import Definitions.Def_Tally

namespace Tally

theorem zero_mul (a : Tally) : zero.mul a = zero := by sorry

end Tally
