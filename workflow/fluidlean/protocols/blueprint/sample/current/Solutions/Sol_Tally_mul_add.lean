import Definitions.Def_Tally
import Theorems.Thm_Tally_add_assoc

open Tally

theorem solution (a b c : Tally) : a.mul (b.add c) = (a.mul b).add (a.mul c) := by
  induction c with
  | zero => rfl
  | succ c ih => rw [add, mul, ih, mul, add_assoc]
