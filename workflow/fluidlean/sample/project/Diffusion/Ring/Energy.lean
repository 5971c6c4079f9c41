import Diffusion.Heat
import Diffusion.Series

/-! # Diffusion never raises the energy, and only a flat profile has no slope -/

namespace Diffusion

def energy (n : Nat) (u : Profile) : Int := sum n fun i => u i * u i

def slope (u : Profile) : Profile := fun i => u (i + 1) - u i

variable {n : Nat} {u : Profile}

private theorem square_nonneg (a : Int) : 0 ≤ a * a := by
  rw [← Int.natAbs_mul_self]
  omega

theorem energy_nonneg : 0 ≤ energy n u := sum_nonneg fun _ _ => square_nonneg _

theorem eq_zero_of_energy (still : energy n u = 0) {i : Nat} (inside : i < n) : u i = 0 := by
  have small : u i * u i ≤ energy n u := term_le_sum (fun i => square_nonneg (u i)) inside
  have zero : u i * u i = 0 := Int.le_antisymm (still ▸ small) (square_nonneg _)
  simpa using Int.mul_eq_zero.mp zero

theorem energy_scale (c : Int) : energy n (fun i => c * u i) = c * c * energy n u := by
  rw [energy, energy, ← sum_mul_left]
  exact sum_congr fun i _ => by grind

theorem energy_rotate (ring : Periodic n u) (k : Nat) : energy n (fun i => u (i + k)) = energy n u :=
  Periodic.sum_rotate (u := fun i => u i * u i) (fun i => by simp only [ring i]) k

theorem twice_inner_le (v : Profile) : 2 * sum n (fun i => u i * v i) ≤ energy n u + energy n v := by
  rw [energy, energy, ← sum_add, ← sum_mul_left]
  exact sum_le_sum fun i _ => by have := square_nonneg (u i - v i); grind

theorem step_square_le (i : Nat) : step u i * step u i ≤ 4 * step (fun i => u i * u i) i := by
  have := square_nonneg (u i - u (i + 1))
  have := square_nonneg (u (i + 1) - u (i + 2))
  have := square_nonneg (u i - u (i + 2))
  simp only [step]
  grind

theorem energy_step (ring : Periodic n u) : energy n (step u) ≤ 16 * energy n u := by
  have squares : Periodic n fun i => u i * u i := fun i => by simp only [ring i]
  have bound := sum_le_sum (n := n) fun i _ => step_square_le (u := u) i
  rw [sum_mul_left, sum_step squares] at bound
  unfold energy
  omega

/-- Once the factor `4 ^ t` is divided out, the energy has not grown. -/
theorem energy_evolve (ring : Periodic n u) (t : Nat) : energy n (evolve t u) ≤ 16 ^ t * energy n u := by
  induction t with
  | zero => simp
  | succ t ih =>
    have next := energy_step (ring.evolve t)
    rw [evolve_succ, Int.pow_succ', Int.mul_assoc]
    omega

theorem slope_evolve (t : Nat) : slope (evolve t u) = evolve t (slope u) := by
  induction t with
  | zero => rfl
  | succ t ih => funext i; simp only [evolve_succ, ← ih, slope, step, Nat.add_assoc, Nat.reduceAdd]; omega

protected theorem Periodic.slope (ring : Periodic n u) : Periodic n (slope u) := fun i => by
  rw [slope, slope, Nat.add_right_comm, ring, ring]

theorem sum_slope (ring : Periodic n u) : sum n (slope u) = 0 := by
  unfold slope
  rw [sum_sub, ring.sum_next, Int.sub_self]

theorem flat_of_slope (flat : ∀ i, slope u i = 0) : ∀ i, u i = u 0
  | 0 => rfl
  | i + 1 => (Int.eq_of_sub_eq_zero (flat i)).trans (flat_of_slope flat i)

/-- Diffusion smooths. -/
theorem energy_slope_evolve (ring : Periodic n u) (t : Nat) :
    energy n (slope (evolve t u)) ≤ 16 ^ t * energy n (slope u) := by
  rw [slope_evolve]
  exact energy_evolve ring.slope t

end Diffusion
