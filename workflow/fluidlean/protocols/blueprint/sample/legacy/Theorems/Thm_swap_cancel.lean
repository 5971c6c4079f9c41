theorem swap_cancel (p q : Nat × Int) (h : p.swap = q.swap) : p = q := by sorry
