import Definitions.Def_Tally
import Theorems.Thm_Tally_mul_add

open Tally

theorem solution (a b c : Tally) : (a.mul b).mul c = a.mul (b.mul c) := by
  induction c with
  | zero => rfl
  | succ c ih => rw [mul, mul, ih, mul_add]
