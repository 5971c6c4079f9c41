import Gas.Square

/-! # Powers and products of the symmetries of the square -/

namespace Gas.Sym

def pow (g : Sym) : Nat → Sym
  | 0 => one
  | n + 1 => pow g n * g

def product : List Sym → Sym
  | [] => one
  | g :: rest => g * product rest

/-- Whether a symmetry turns the square over. -/
def flips : Sym → Bool
  | flipY | diag | flipX | anti => true
  | _ => false

variable (g h : Sym) (m n : Nat) (word more : List Sym)

theorem inv_mul_rev : (g * h).inv = h.inv * g.inv := by cases g <;> cases h <;> rfl

theorem flips_mul : (g * h).flips = (g.flips ^^ h.flips) := by cases g <;> cases h <;> rfl

theorem one_pow : pow one n = one := by
  induction n <;> simp [pow, *]

theorem pow_add : pow g (m + n) = pow g m * pow g n := by
  induction n with
  | zero => exact (mul_one _).symm
  | succ n ih => rw [← Nat.add_assoc, pow, ih, pow, mul_assoc]

theorem pow_mul : pow g (m * n) = pow (pow g m) n := by
  induction n with
  | zero => rfl
  | succ n ih => rw [Nat.mul_succ, pow_add, ih, pow]

/-- Every symmetry is undone by doing it four times. -/
theorem pow_mod : pow g (n % 4) = pow g n := by
  have four : pow g 4 = one := by cases g <;> rfl
  conv => rhs; rw [← Nat.div_add_mod n 4, pow_add, pow_mul, four, one_pow, one_mul]

theorem pow_commute (commute : g * h = h * g) : pow g n * h = h * pow g n := by
  induction n with
  | zero => rw [pow, one_mul, mul_one]
  | succ n ih => rw [pow, mul_assoc, commute, ← mul_assoc, ih, mul_assoc]

theorem inv_pow : (pow g n).inv = pow g.inv n := by
  induction n with
  | zero => rfl
  | succ n ih => rw [pow, inv_mul_rev, ih, pow, pow_commute _ _ _ rfl]

theorem act_pow (d : Dir) : (pow g n).act d = Toolkit.iterate g.act n d := by
  induction n with
  | zero => rfl
  | succ n ih => rw [pow, pow_commute _ _ _ rfl, mul_act, ih, Toolkit.iterate]

theorem product_append : product (word ++ more) = product word * product more := by
  induction word <;> simp [product, one_mul, mul_assoc, *]

theorem product_replicate : product (List.replicate n g) = pow g n := by
  induction n with
  | zero => rfl
  | succ n ih => rw [List.replicate_succ, product, ih, pow, pow_commute _ _ _ rfl]

/-- To undo a word, undo its letters from the last to the first. -/
theorem inv_product : (product word).inv = product (word.map inv).reverse := by
  induction word with
  | nil => rfl
  | cons g word ih => simp [product, product_append, inv_mul_rev, ih, mul_one]

/-- A word turns the square over if it has an odd number of reflections. -/
theorem flips_product : (product word).flips = (word.countP flips % 2 == 1) := by
  induction word with
  | nil => rfl
  | cons g word ih => rw [product, flips_mul, ih, List.countP_cons]; grind

end Gas.Sym
