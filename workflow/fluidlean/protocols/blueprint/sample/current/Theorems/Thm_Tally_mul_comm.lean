import Definitions.Def_Tally

namespace Tally

theorem mul_comm (a b : Tally) : a.mul b = b.mul a := by sorry

end Tally
