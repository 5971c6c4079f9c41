import Definitions.Def_Tally

namespace Tally

theorem mul_add (a b c : Tally) : a.mul (b.add c) = (a.mul b).add (a.mul c) := by sorry

end Tally
