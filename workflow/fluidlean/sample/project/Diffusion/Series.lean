import Diffusion.Sums

/-! # Sums in closed form, and sums of sums -/

namespace Diffusion

variable (n : Nat)

theorem sum_squares : 6 * sum n (fun i => i * i) = n * (n - 1) * (2 * n - 1) := by
  induction n with
  | zero => rfl
  | succ n ih => rw [sum_succ]; grind

theorem sum_cubes : 4 * sum n (fun i => i * i * i) = n * n * (n - 1) * (n - 1) := by
  induction n with
  | zero => rfl
  | succ n ih => rw [sum_succ]; grind

/-- Nicomachus's theorem. -/
theorem sum_cubes_eq_square : sum n (fun i => i * i * i) = sum n (fun i => i) * sum n fun i => i := by
  have gauss : 2 * sum n (fun i => i) + n = n * n := sum_id n
  have := sum_cubes n
  grind

theorem sum_oblong : 3 * sum n (fun i => i * (i + 1)) = (n - 1) * n * (n + 1) := by
  induction n with
  | zero => rfl
  | succ n ih => rw [sum_succ]; grind

theorem sum_geometric (r : Int) : (r - 1) * sum n (r ^ ·) = r ^ n - 1 := by
  induction n with
  | zero => simp
  | succ n ih => rw [sum_succ]; grind

theorem sum_weighted_powers : sum n (fun i => i * 2 ^ i) = (n - 2) * 2 ^ n + 2 := by
  induction n with
  | zero => rfl
  | succ n ih => rw [sum_succ]; grind

theorem sub_one_dvd_pow_sub_one (r : Int) : r - 1 ∣ r ^ n - 1 := ⟨_, (sum_geometric n r).symm⟩

theorem sum_pairs (f : Nat → Int) : sum (2 * n) f = sum n fun i => f (2 * i) + f (2 * i + 1) := by
  induction n with
  | zero => rfl
  | succ n ih => simp only [Nat.mul_succ, sum_succ, ih, Int.add_assoc]

/-- A sum may be read backwards. -/
theorem sum_reverse (f : Nat → Int) : sum n (fun i => f (n - 1 - i)) = sum n f := by
  induction n generalizing f with
  | zero => rfl
  | succ n ih =>
    have inner : sum n (fun i => f (n + 1 - 1 - i)) = sum n fun i => f (n - 1 - i + 1) :=
      sum_congr fun i _ => congrArg f (by omega)
    rw [sum_succ, inner, ih fun i => f (i + 1), sum_shift]
    simp

theorem sum_swap (m : Nat) (f : Nat → Nat → Int) :
    sum n (fun i => sum m (f i)) = sum m fun j => sum n (f · j) := by
  induction n with
  | zero => simp [sum_const]
  | succ n ih => simp only [sum_succ, ih, sum_add]

theorem sum_blocks (m : Nat) (f : Nat → Int) :
    sum (m * n) f = sum n fun i => sum m fun j => f (m * i + j) := by
  induction n with
  | zero => rfl
  | succ n ih => rw [Nat.mul_succ, sum_split, ih, sum_succ]

theorem sum_mul_sum (m : Nat) (f g : Nat → Int) :
    sum n f * sum m g = sum n fun i => sum m fun j => f i * g j := by
  induction n with
  | zero => simp
  | succ n ih => rw [sum_succ, Int.add_mul, ih, sum_succ, sum_mul_left]

theorem sum_of_sums (f : Nat → Int) : sum n (fun i => sum (i + 1) f) = n * sum n f - sum n fun i => i * f i := by
  induction n with
  | zero => rfl
  | succ n ih => rw [sum_succ, ih]; simp only [sum_succ]; grind

theorem sum_single (k : Nat) (c : Int) : sum n (fun i => if i = k then c else 0) = if k < n then c else 0 := by
  induction n with
  | zero => rfl
  | succ n ih => rw [sum_succ]; grind

variable {n} {f : Nat → Int}

private theorem mul_self_nonneg (x : Int) : 0 ≤ x * x :=
  (Int.le_total 0 x).elim (fun h => Int.mul_nonneg h h) fun h => Int.mul_nonneg_of_nonpos_of_nonpos h h

/-- The variance about any centre is not negative. -/
theorem twice_sum_le (c : Int) : 2 * c * sum n f ≤ sum n (fun i => f i * f i) + n * (c * c) := by
  induction n with
  | zero => simp
  | succ n ih => have := mul_self_nonneg (f n - c); simp only [sum_succ]; grind

theorem dvd_sum {d : Int} (divides : ∀ i, d ∣ f i) : d ∣ sum n f := by
  induction n with
  | zero => exact Int.dvd_zero d
  | succ n ih => exact Int.dvd_add ih (divides n)

theorem term_le_sum (pos : ∀ i, 0 ≤ f i) {k : Nat} (inside : k < n) : f k ≤ sum n f := by
  induction inside with
  | refl => exact Int.le_add_of_nonneg_left (sum_nonneg fun i _ => pos i)
  | step _ ih => exact Int.le_trans ih (Int.le_add_of_nonneg_right (pos _))

theorem sum_le_longer (pos : ∀ i, 0 ≤ f i) (m : Nat) : sum n f ≤ sum (n + m) f := by
  rw [sum_split]
  exact Int.le_add_of_nonneg_right (sum_nonneg fun i _ => pos _)

theorem natAbs_sum_le : (sum n f).natAbs ≤ sum n fun i => (f i).natAbs := by
  induction n with
  | zero => simp
  | succ n ih => simp only [sum_succ]; omega

end Diffusion
