import Definitions.Def_Tally

open Tally

theorem solution (a : Tally) : zero.mul a = zero := by
  induction a with
  | zero => rfl
  | succ a ih => exact ih
