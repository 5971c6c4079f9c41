import Definitions.Def_Tally
import Theorems.Thm_Tally_mul_comm
import Theorems.Thm_Tally_pow_mul

open Tally

theorem solution (a m n : Tally) : (a.pow m).pow n = (a.pow n).pow m := by
  rw [← pow_mul, mul_comm, pow_mul]
