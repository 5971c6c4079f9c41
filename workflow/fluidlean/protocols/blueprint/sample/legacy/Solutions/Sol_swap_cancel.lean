import Theorems.Thm_swap_twice

theorem solution (p q : Nat × Int) (h : p.swap = q.swap) : p = q := by
  rw [← swap_twice p, h, swap_twice]
