import Diffusion.Heat

/-! # The heat equation is linear, local, and the same everywhere -/

namespace Diffusion

variable (u v : Profile) (t : Nat)

theorem evolve_comp (s : Nat) : evolve (s + t) u = evolve s (evolve t u) := by
  induction s with
  | zero => simp
  | succ s ih => rw [Nat.add_right_comm, evolve_succ, ih, evolve_succ]

theorem evolve_step : evolve t (step u) = step (evolve t u) := by
  induction t with
  | zero => rfl
  | succ t ih => rw [evolve_succ, ih, evolve_succ]

theorem evolve_add : evolve t (fun i => u i + v i) = fun i => evolve t u i + evolve t v i := by
  induction t with
  | zero => rfl
  | succ t ih => funext i; simp only [evolve_succ, ih, step]; omega

theorem evolve_scale (c : Int) : evolve t (fun i => c * u i) = fun i => c * evolve t u i := by
  induction t with
  | zero => rfl
  | succ t ih => funext i; simp only [evolve_succ, ih, step, Int.mul_add, Int.mul_left_comm]

theorem evolve_neg (i : Nat) : evolve t (fun i => -u i) i = -evolve t u i := by
  simpa using congrFun (evolve_scale u t (-1)) i

theorem evolve_sub (i : Nat) : evolve t (fun i => u i - v i) i = evolve t u i - evolve t v i := by
  simp only [Int.sub_eq_add_neg, evolve_add, evolve_neg]

theorem evolve_const (c : Int) : evolve t (fun _ => c) = fun _ => 4 ^ t * c := by
  induction t with
  | zero => simp
  | succ t ih => rw [evolve_succ, ih, step_const, Int.pow_succ', Int.mul_assoc]

/-- No site is special. -/
theorem evolve_shift (k : Nat) : evolve t (fun i => u (i + k)) = fun i => evolve t u (i + k) := by
  induction t with
  | zero => rfl
  | succ t ih => funext i; simp only [evolve_succ, ih, step, Nat.add_right_comm]

/-- A linear profile only drifts. -/
theorem evolve_ramp (i : Nat) : evolve t (fun i => i) i = 4 ^ t * (i + t) := by
  induction t generalizing i with
  | zero => simp
  | succ t ih => simp only [evolve_succ, step, ih]; grind

/-- An exponential profile keeps its shape. -/
theorem evolve_power (r : Int) (i : Nat) : evolve t (r ^ ·) i = ((1 + r) * (1 + r)) ^ t * r ^ i := by
  induction t generalizing i with
  | zero => simp
  | succ t ih => simp only [evolve_succ, step, ih, Int.pow_succ]; grind

variable {u v}

theorem evolve_mono (below : ∀ i, u i ≤ v i) : ∀ i, evolve t u i ≤ evolve t v i := by
  induction t with
  | zero => exact below
  | succ t ih => exact step_mono ih

/-- The minimum principle. -/
theorem le_evolve {c : Int} (bound : ∀ i, c ≤ u i) (i : Nat) : 4 ^ t * c ≤ evolve t u i := by
  simpa only [evolve_const] using evolve_mono t bound i

theorem evolve_nonneg (warm : ∀ i, 0 ≤ u i) (i : Nat) : 0 ≤ evolve t u i := by
  simpa using le_evolve t warm i

theorem evolve_increasing (rises : ∀ i, u i ≤ u (i + 1)) (i : Nat) : evolve t u i ≤ evolve t u (i + 1) := by
  simpa only [evolve_shift u t 1] using evolve_mono t rises i

/-- Heat travels two sites in a step, and no further. -/
theorem evolve_local {i : Nat} (near : ∀ j, i ≤ j → j ≤ i + 2 * t → u j = v j) :
    evolve t u i = evolve t v i := by
  induction t generalizing i with
  | zero => exact near i (by omega) (by omega)
  | succ t ih =>
    have same (k : Nat) (small : k ≤ 2) : evolve t u (i + k) = evolve t v (i + k) :=
      ih fun j _ _ => near j (by omega) (by omega)
    have here : evolve t u i = evolve t v i := same 0 (by omega)
    simp only [evolve_succ, step, here, same 1 (by omega), same 2 (by omega)]

theorem dvd_evolve {d : Int} (divides : ∀ i, d ∣ u i) : ∀ i, d ∣ evolve t u i := by
  induction t with
  | zero => exact divides
  | succ t ih => exact fun i => Int.dvd_add (Int.dvd_add (ih i) (Int.dvd_mul_of_dvd_right (ih _))) (ih _)

/-- Two profiles that start close stay close. -/
theorem evolve_stable {c : Int} (close : ∀ i, u i - v i ≤ c) (i : Nat) :
    evolve t u i - evolve t v i ≤ 4 ^ t * c := by
  rw [← evolve_sub]
  exact evolve_le close t i

end Diffusion
