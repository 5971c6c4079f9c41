/-- Counting from nothing, with none of the library's lemmas to lean on. -/
inductive Tally where
  | zero
  | succ (n : Tally)

namespace Tally

def one : Tally := succ zero

def two : Tally := succ one

def add (a : Tally) : Tally → Tally
  | zero => a
  | succ b => succ (add a b)

def mul (a : Tally) : Tally → Tally
  | zero => zero
  | succ b => add (mul a b) a

def pow (a : Tally) : Tally → Tally
  | zero => one
  | succ n => mul (pow a n) a

end Tally
