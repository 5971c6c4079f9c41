import Theorems.Thm_Tally_pow_two

/-- The square of `a`, with the evidence that it is the second power. -/
def Tally.square (a : Tally) : {s : Tally // a.pow two = s} := ⟨a.mul a, pow_two a⟩
