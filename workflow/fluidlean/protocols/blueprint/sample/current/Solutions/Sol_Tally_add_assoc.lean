import Definitions.Def_Tally

theorem Tally.add_assoc (a b c : Tally) : (a.add b).add c = a.add (b.add c) := by
  induction c with
  | zero => rfl
  | succ c ih => exact congrArg succ ih

theorem solution (a b c : Tally) : (a.add b).add c = a.add (b.add c) := a.add_assoc b c
