import Diffusion.Heat

/-! # The heat kernel is a row of Pascal's triangle -/

namespace Diffusion

def choose : Nat → Nat → Int
  | _, 0 => 1
  | 0, _ + 1 => 0
  | n + 1, k + 1 => choose n k + choose n (k + 1)

theorem choose_of_lt : ∀ {n k}, n < k → choose n k = 0
  | 0, _ + 1, _ => rfl
  | n + 1, k + 1, _ => by rw [choose, choose_of_lt (by omega), choose_of_lt (by omega)]; rfl

theorem choose_self : ∀ n, choose n n = 1
  | 0 => rfl
  | n + 1 => by rw [choose, choose_self n, choose_of_lt n.lt_succ_self]; rfl

theorem choose_one (n : Nat) : choose n 1 = n := by
  induction n with
  | zero => rfl
  | succ n ih => simp only [choose, Nat.zero_add, ih]; omega

theorem choose_two (n : Nat) : 2 * choose n 2 + n = n * n := by
  induction n with
  | zero => rfl
  | succ n ih => simp only [choose, choose_one]; grind

theorem choose_nonneg (n k : Nat) : 0 ≤ choose n k := by
  fun_induction choose n k <;> omega

theorem choose_pos {n k : Nat} (inside : k ≤ n) : 0 < choose n k := by
  fun_induction choose n k with
  | case3 n k ih _ => have := choose_nonneg n (k + 1); have := ih (by omega); omega
  | _ => omega

theorem choose_le_succ (n : Nat) : ∀ k, choose n k ≤ choose (n + 1) k
  | 0 => by simp [choose]
  | k + 1 => by have := choose_nonneg n k; rw [choose]; omega

theorem choose_mono {m n : Nat} (le : m ≤ n) (k : Nat) : choose m k ≤ choose n k := by
  induction le with
  | refl => exact Int.le_refl _
  | step _ ih => exact Int.le_trans ih (choose_le_succ _ k)

theorem choose_le_pow (n k : Nat) : choose n k ≤ 2 ^ n := by
  fun_induction choose n k with
  | case1 n => exact Int.pow_pos (by decide)
  | case2 => decide
  | case3 => rw [Int.pow_succ]; omega

/-- The triangle is symmetric. -/
theorem choose_symm : ∀ a b, choose (a + b) a = choose (a + b) b
  | 0, b => by simp [choose, choose_self]
  | a + 1, 0 => choose_self _
  | a + 1, b + 1 => by
    have left := choose_symm a (b + 1)
    have right := choose_symm (a + 1) b
    rw [show a + (b + 1) = a + 1 + b by omega] at left
    rw [← Nat.add_assoc, choose, choose, left, right, Int.add_comm]

/-- The hockey-stick identity. -/
theorem sum_column (n k : Nat) : sum n (choose · k) = choose n (k + 1) := by
  induction n with
  | zero => rfl
  | succ n ih => rw [sum_succ, ih, choose, Int.add_comm]

/-- The profile, weighted by row `n` of the triangle. -/
def blur (n : Nat) (u : Profile) : Int := sum (n + 1) fun k => choose n k * u k

theorem sum_first (n : Nat) (f : Nat → Int) : sum (n + 1) f = f 0 + sum n fun k => f (k + 1) := by
  rw [sum_shift, sum_succ]
  omega

theorem blur_succ (n : Nat) (u : Profile) : blur (n + 1) u = blur n u + blur n fun k => u (k + 1) := by
  have padded : blur n u = sum (n + 2) fun k => choose n k * u k := by
    rw [sum_succ, choose_of_lt n.lt_succ_self, Int.zero_mul, Int.add_zero, blur]
  rw [padded, blur, blur, sum_first, sum_first (n + 1)]
  simp only [choose, Int.add_mul, sum_add]
  omega

/-- The binomial theorem. -/
theorem blur_power (n : Nat) (c r : Int) : blur n (fun k => c * r ^ k) = c * (1 + r) ^ n := by
  induction n generalizing c with
  | zero => simp [blur, choose]
  | succ n ih =>
    have next : (fun k => c * r ^ (k + 1)) = fun k => c * r * r ^ k := by funext k; grind
    rw [blur_succ, next, ih, ih]
    grind

theorem sum_row (n : Nat) : sum (n + 1) (choose n) = 2 ^ n := by
  simpa [blur, Int.one_pow] using blur_power n 1 1

theorem sum_row_alternating (n : Nat) : sum (n + 2) (fun k => choose (n + 1) k * (-1) ^ k) = 0 := by
  simpa [blur, Int.zero_pow] using blur_power (n + 1) 1 (-1)

/-- The solution of the heat equation, in closed form. -/
theorem evolve_eq_blur (t : Nat) (u : Profile) (i : Nat) : evolve t u i = blur (2 * t) fun k => u (i + k) := by
  induction t generalizing i with
  | zero => simp [blur, choose]
  | succ t ih =>
    simp only [evolve_succ, step, ih, Nat.mul_succ, blur_succ, Nat.add_assoc, Nat.add_comm 1, Nat.add_comm 2]
    simp only [Nat.reduceAdd]
    omega

end Diffusion
