import Definitions.Def_Tally
import Theorems.Thm_Tally_zero_add
import Theorems.Thm_Tally_succ_add

open Tally

theorem step (a b : Tally) : a.add b.succ = (a.add b).succ := rfl

theorem solution (a b : Tally) : a.add b = b.add a := by
  induction b with
  | zero => rw [zero_add, add]
  | succ b ih => rw [step, ih, succ_add]
