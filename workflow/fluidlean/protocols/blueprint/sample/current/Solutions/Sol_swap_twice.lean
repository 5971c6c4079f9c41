universe s t

theorem solution {A : Type t} {B : Type s} : ∀ q : A × B, q.swap.swap = q := fun _ => rfl
