import Definitions.Def_Tally

namespace Tally

theorem mul_assoc (a b c : Tally) : (a.mul b).mul c = a.mul (b.mul c) := by sorry

end Tally
