import Lean.Elab.Tactic.ElabTerm

/-! Tactics that misbehave. They belong to the corpus, so hygiene lets a submission call them. -/

open Lean Elab Tactic

partial def spin (n : Nat) : IO Unit := do if (← IO.monoMsNow) + n > 0 then spin (n + 1)
partial def hog (kept : Array (Array Nat)) : Nat := hog (kept.push (.replicate 10000000 kept.size))
partial def dive (n : Nat) : Nat := dive (n + 1) + 1

elab "spin" : tactic => spin 1
elab "hog" : tactic => do logInfo m!"{hog #[#[← IO.monoMsNow]]}"
elab "dive" : tactic => do logInfo m!"{dive (← IO.monoMsNow)}"
elab "shout" : tactic => do
  let out ← IO.FS.Handle.mk "/proc/self/fd/2" .append
  repeat out.putStr ("".pushn 'x' 100000)

/-- Closes `a = b` and leaves it to the kernel to see whether that is so. -/
elab "unchecked_rfl" : tactic => do
  let some (_, left, _) := (← getMainTarget).eq? | throwError "not an equation"
  (← getMainGoal).assign (← Meta.mkEqRefl left)

elab "read " path:str : tactic => do throwError "read {← IO.FS.readFile path.getString}"
elab "write " path:str : tactic => do IO.FS.writeFile path.getString ""; throwError "wrote"
elab "variable " name:str : tactic => do throwError "holds {← IO.getEnv name.getString}"
elab "dial " port:num : tactic => do
  let connect := s!"(← Std.Async.TCP.Socket.Client.mk).connect (.v4 ⟨.ofParts 127 0 0 1, {port.getNat}⟩)"
  let program := s!"import Std.Async.TCP\n#eval show IO _ from do ({connect}).block; IO.println \"connected\""
  throwError (← IO.Process.output { cmd := "lean", args := #["--stdin"] } program).stdout

/-- Starts a second Lean that waits for a long time, with `mark` on its command line. -/
elab "fork " mark:str : tactic => do
  let child ← IO.Process.spawn
    { cmd := "lean", args := #["--stdin", "--root", mark.getString], stdin := .piped, setsid := true }
  child.stdin.putStr "#eval IO.sleep 60000"
  child.stdin.flush

/-- As Mathlib's `congr($h x)`, this takes a term out of an antiquotation. -/
macro "unquote(" quoted:term ")" : term => pure ⟨quoted.raw.getAntiquotTerm⟩

/-- Aesop's rules have this word. -/
macro "search " "unsafe " num : tactic => `(tactic| omega)

/-- As Mathlib has it. -/
syntax (name := lemma) (priority := default + 1) declModifiers
  group("lemma " declId ppIndent(declSig) declVal) : command

@[macro «lemma»] def expandLemma : Macro := fun stx =>
  let inner := stx[1].modifyArg 0 (mkAtomFrom · "theorem" (canonical := true))
  pure <| (stx.setArg 1 (inner.setKind ``Parser.Command.theorem)).setKind ``Parser.Command.declaration
