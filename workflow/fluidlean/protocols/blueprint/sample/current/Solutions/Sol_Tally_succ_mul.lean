import Definitions.Def_Tally
import Theorems.Thm_Tally_add_right_comm

open Tally

theorem solution (a b : Tally) : a.succ.mul b = (a.mul b).add b := by
  induction b with
  | zero => rfl
  | succ b ih => rw [mul, mul, ih, add, add, add_right_comm]
