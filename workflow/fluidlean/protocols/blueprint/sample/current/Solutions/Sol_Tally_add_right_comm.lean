import Definitions.Def_Tally
import Theorems.Thm_Tally_add_assoc
import Theorems.Thm_Tally_add_comm

open Tally

theorem solution (a b c : Tally) : (a.add b).add c = (a.add c).add b := by
  rw [add_assoc, add_comm b, add_assoc]
