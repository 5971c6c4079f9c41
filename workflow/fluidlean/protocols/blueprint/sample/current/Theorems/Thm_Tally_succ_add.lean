import Definitions.Def_Tally

namespace Tally

theorem succ_add (a b : Tally) : a.succ.add b = (a.add b).succ := by sorry

end Tally
