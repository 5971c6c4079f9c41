import Definitions.Def_TallySquare
import Theorems.Thm_Tally_mul_pow
import Theorems.Thm_Tally_pow_right_comm

open Tally

theorem solution (a b n : Tally) :
    ((a.mul b).pow two).pow n = (a.pow n).square.val.mul (b.pow n).square.val := by
  rw [pow_right_comm, mul_pow, mul_pow]
  exact congr (congrArg mul (square _).property) (square _).property
