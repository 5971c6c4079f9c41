import Definitions.Def_Tally
import Theorems.Thm_Tally_mul_assoc
import Theorems.Thm_Tally_mul_comm

open Tally

theorem solution (a b c : Tally) : (a.mul b).mul c = (a.mul c).mul b := by
  rw [mul_assoc, mul_comm b, mul_assoc]
