import Definitions.Def_Tally
import Theorems.Thm_Tally_mul_comm
import Theorems.Thm_Tally_mul_one

open Tally

theorem solution (a : Tally) : one.mul a = a := by
  rw [mul_comm, mul_one]
