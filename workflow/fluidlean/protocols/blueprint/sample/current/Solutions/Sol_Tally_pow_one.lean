import Definitions.Def_Tally
import Theorems.Thm_Tally_one_mul

open Tally

theorem solution (a : Tally) : a.pow one = a := one_mul a
