import Definitions.Def_Tally
import Theorems.Thm_Tally_mul_assoc
import Theorems.Thm_Tally_mul_one

open Tally

theorem solution (a m n : Tally) : a.pow (m.add n) = (a.pow m).mul (a.pow n) := by
  induction n with
  | zero => exact (mul_one _).symm
  | succ n ih => rw [add, pow, ih, pow, mul_assoc]
