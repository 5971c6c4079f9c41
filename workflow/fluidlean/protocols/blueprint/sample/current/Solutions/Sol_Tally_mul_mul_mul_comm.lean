import Definitions.Def_Tally
import Theorems.Thm_Tally_mul_assoc
import Theorems.Thm_Tally_mul_right_comm

open Tally

theorem solution (a b c d : Tally) :
    (a.mul b).mul (c.mul d) = (a.mul c).mul (b.mul d) := by
  rw [← mul_assoc, mul_right_comm a, mul_assoc]
