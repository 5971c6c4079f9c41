import Definitions.Def_Tally

namespace Tally

theorem mul_one (a : Tally) : a.mul one = a := by sorry

end Tally
