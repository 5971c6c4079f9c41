import Definitions.Def_Tally
import Theorems.Thm_Tally_zero_add

open Tally

theorem solution (a : Tally) : a.mul one = a := zero_add a
