import Definitions.Def_Tally
import Theorems.Thm_Tally_pow_add

open Tally

theorem solution (a m n : Tally) : a.pow (m.mul n) = (a.pow m).pow n := by
  induction n with
  | zero => rfl
  | succ n ih => rw [mul, pow_add, ih, pow]
