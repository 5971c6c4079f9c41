import Definitions.Def_Tally

open Tally

theorem step {a b : Tally} (h : a = b) : a.succ = b.succ := congrArg succ h

theorem solution (a : Tally) : zero.add a = a := by
  induction a with
  | zero => rfl
  | succ a ih => exact step ih
