import Definitions.Def_Tally

namespace Tally

theorem mul_right_comm (a b c : Tally) : (a.mul b).mul c = (a.mul c).mul b := by sorry

end Tally
