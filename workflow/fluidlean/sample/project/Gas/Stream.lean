import Gas.Cell

/-! # A row of cells, in which particles collide and then move east -/

namespace Gas.Row

open Cell Toolkit

def mass : List Cell → Nat
  | [] => 0
  | c :: row => c.mass + mass row

/-- The momentum along the row. -/
def flow : List Cell → Int
  | [] => 0
  | c :: row => c.momentum.1 + flow row

/-- Each particle that heads east moves one cell on. `enters` says whether one comes in from the west. -/
def stream (enters : Bool) : List Cell → List Cell
  | [] => []
  | c :: row => { c with east := enters } :: stream c.east row

/-- Whether a particle then leaves at the eastern end. -/
def leaves (enters : Bool) : List Cell → Bool
  | [] => enters
  | c :: row => leaves c.east row

/-- One tick, with nothing coming in. -/
def tick (row : List Cell) : List Cell := stream false (row.map collide)

variable (row more : List Cell) (enters : Bool)

theorem mass_append : mass (row ++ more) = mass row + mass more := by
  induction row <;> simp [mass, Nat.add_assoc, *]

theorem mass_reverse : mass row.reverse = mass row := by
  induction row <;> simp [mass, mass_append, Nat.add_comm, *]

theorem mass_replicate (n : Nat) (c : Cell) : mass (List.replicate n c) = n * c.mass := by
  induction n <;> simp [mass, List.replicate_succ, Nat.succ_mul, Nat.add_comm, *]

/-- The exclusion principle bounds the density. -/
theorem mass_le : mass row ≤ 4 * row.length := by
  induction row with
  | nil => decide
  | cons c row ih =>
    have : c.mass ≤ 4 := by rcases c with ⟨_ | _, _ | _, _ | _, _ | _⟩ <;> decide
    simp only [mass, List.length_cons]
    omega

theorem mass_perm {row more : List Cell} (same : row.Perm more) : mass row = mass more := by
  induction same <;> simp only [mass, Nat.add_left_comm, *]

theorem mass_sublist {row more : List Cell} (part : row.Sublist more) : mass row ≤ mass more := by
  induction part <;> simp only [mass] <;> omega

theorem mass_map {rule : Cell → Cell} (lawful : Physical rule) : mass (row.map rule) = mass row := by
  induction row <;> simp [mass, lawful.mass_eq, *]

theorem flow_append : flow (row ++ more) = flow row + flow more := by
  induction row <;> simp [flow, Int.add_assoc, *]

theorem flow_map {rule : Cell → Cell} (lawful : Physical rule) : flow (row.map rule) = flow row := by
  induction row <;> simp [flow, lawful.momentum_eq, *]

/-- Half a turn of every cell reverses the flow. -/
theorem flow_half_turn : flow (row.map (·.turn.turn)) = -flow row := by
  induction row with
  | nil => rfl
  | cons c row ih => simp only [List.map_cons, flow, ih]; simp only [momentum, turn]; omega

/-- Nothing moves faster than one cell in a tick. -/
theorem flow_le_mass : (flow row).natAbs ≤ mass row := by
  induction row with
  | nil => decide
  | cons c row ih => simp only [flow, mass, momentum, Cell.mass]; omega

theorem length_stream : (stream enters row).length = row.length := by
  induction row generalizing enters <;> simp [stream, *]

theorem leaves_append : leaves enters (row ++ more) = leaves (leaves enters row) more := by
  induction row generalizing enters <;> simp [leaves, *]

theorem stream_append : stream enters (row ++ more) = stream enters row ++ stream (leaves enters row) more := by
  induction row generalizing enters <;> simp [stream, leaves, *]

/-- Mass changes only by what crosses the two ends. -/
theorem mass_stream : mass (stream enters row) + (leaves enters row).toNat = mass row + enters.toNat := by
  induction row generalizing enters with
  | nil => rfl
  | cons c row ih => have := ih c.east; simp only [stream, leaves, mass, Cell.mass]; omega

theorem flow_stream : flow (stream enters row) + (leaves enters row).toNat = flow row + enters.toNat := by
  induction row generalizing enters with
  | nil => rfl
  | cons c row ih => have := ih c.east; simp only [stream, leaves, flow, momentum]; omega

theorem stream_keeps_north : (stream enters row).map north = row.map north := by
  induction row generalizing enters <;> simp [stream, *]

theorem stream_vacuum (n : Nat) : stream false (List.replicate n empty) = List.replicate n empty := by
  induction n with
  | zero => rfl
  | succ n ih => exact congrArg (empty :: ·) ih

theorem mass_tick : mass (tick row) ≤ mass row := by
  have := mass_stream (row.map collide) false
  rw [mass_map row physical_collide] at this
  exact Nat.le.intro this

/-- With nothing coming in, a row can only lose particles. -/
theorem mass_ticks (t : Nat) : mass (iterate tick t row) ≤ mass row :=
  iterate_invariant (mass · ≤ mass row) (fun later => Nat.le_trans (mass_tick later)) (Nat.le_refl _) t

theorem length_ticks (t : Nat) : (iterate tick t row).length = row.length := by
  induction t <;> simp [iterate, tick, length_stream, *]

end Gas.Row
