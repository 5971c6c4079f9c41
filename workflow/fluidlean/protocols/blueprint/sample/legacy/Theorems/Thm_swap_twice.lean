universe u v

theorem swap_twice {α : Type u} {β : Type v} (p : α × β) : p.swap.swap = p := by sorry
