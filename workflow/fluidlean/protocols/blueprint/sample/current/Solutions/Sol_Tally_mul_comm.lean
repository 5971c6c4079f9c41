import Definitions.Def_Tally
import Theorems.Thm_Tally_zero_mul
import Theorems.Thm_Tally_succ_mul

open Tally

theorem solution (a b : Tally) : a.mul b = b.mul a := by
  induction b with
  | zero => rw [zero_mul, mul]
  | succ b ih => rw [succ_mul, mul, ih]
