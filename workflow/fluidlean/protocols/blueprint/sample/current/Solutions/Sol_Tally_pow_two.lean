import Definitions.Def_Tally
import Theorems.Thm_Tally_pow_one

open Tally

theorem solution (a : Tally) : a.pow two = a.mul a := by
  rw [two, pow, pow_one]
