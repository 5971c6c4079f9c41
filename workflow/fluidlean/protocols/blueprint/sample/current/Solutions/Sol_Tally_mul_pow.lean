import Definitions.Def_Tally
import Theorems.Thm_Tally_mul_mul_mul_comm

open Tally

theorem solution (a b n : Tally) : (a.mul b).pow n = (a.pow n).mul (b.pow n) := by
  induction n with
  | zero => rfl
  | succ n ih => rw [pow, pow, pow, ih, mul_mul_mul_comm]
