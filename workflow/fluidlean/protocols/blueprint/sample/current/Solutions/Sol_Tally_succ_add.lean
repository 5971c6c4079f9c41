import Definitions.Def_Tally

namespace Tally

theorem solution (a b : Tally) : a.succ.add b = (a.add b).succ := by
  induction b with
  | zero => rfl
  | succ b ih => rw [add, ih, add]

end Tally
