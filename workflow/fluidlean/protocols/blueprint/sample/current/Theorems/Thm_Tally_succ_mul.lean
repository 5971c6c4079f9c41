import Definitions.Def_Tally

namespace Tally

theorem succ_mul (a b : Tally) : a.succ.mul b = (a.mul b).add b := by sorry

end Tally
