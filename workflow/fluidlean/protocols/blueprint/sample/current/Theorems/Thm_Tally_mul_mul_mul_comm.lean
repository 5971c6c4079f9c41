import Definitions.Def_Tally

namespace Tally

theorem mul_mul_mul_comm (a b c d : Tally) :
    (a.mul b).mul (c.mul d) = (a.mul c).mul (b.mul d) := by sorry

end Tally
