import Definitions.Def_Tally

namespace Tally

theorem mul_pow (a b n : Tally) : (a.mul b).pow n = (a.pow n).mul (b.pow n) := by sorry

end Tally
