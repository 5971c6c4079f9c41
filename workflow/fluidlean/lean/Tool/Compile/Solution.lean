import Tool.Common.Export
import Tool.Compile.Hygiene

/-!
Rule 1 for an agent's module in a blueprint: each command is judged for hygiene before it runs, and the
first error refuses the module. It leaves an .olean for the agent's other modules, and an export for the judge.
-/

namespace Tool.Blueprint.Solution
open Lean Elab

structure Request where
  module : Name
  source : String
  options : Array (Name × String)
  hygiene : Bool
  maxDepth : Nat
  olean : String
  exported : String
  deriving FromJson

structure Refusal extends Problem where
  reason : String
  deriving ToJson

/-- The state is where each theorem's proof is, for the search for leaks. -/
abbrev M := StateRefT (Array (String × Nat × Nat)) (ExceptT Refusal IO)

private def refuse (reason : String) (line : Nat) (message : String) : M α :=
  throwThe Refusal { reason, line, message }

private def failOn (error? : Option Message) : M Unit := do
  if let some error := error? then throwThe Refusal { toProblem := ← Problem.of error, reason := "proof_error" }

private partial def deeperThan (limit : Nat) (stx : Syntax) : Bool :=
  limit == 0 || stx.getArgs.any (deeperThan (limit - 1))

/-- Options may be set, except those that switch off a check, steer the compiler, or name a file or a program. -/
private def setsHarmlessOption (stx : Syntax) : Bool :=
  [``Parser.Command.set_option, ``Parser.Term.set_option, ``Parser.Tactic.set_option].contains stx.getKind &&
    stx[3].isStrLit?.isNone &&
    stx[1].getId.components.all (![`debug, `compiler, `interpreter, `bootstrap, `internal].contains ·)

/-- Picks what this protocol allows and the other does not: harmless options, and `#print`. -/
private def allowedIn (command : Syntax) : Syntax → Bool :=
  let places := (nodesIn setsHarmlessOption command).map startOf
  fun stx => ((stx.isAtom || stx.isOfKind ``Parser.Command.set_option) && places.contains (startOf stx)) ||
    [``Parser.Command.print, ``Parser.Command.printAxioms, ``Parser.Command.printSig,
      ``Parser.Command.printEqns].contains stx.getKind

private partial def commands (request : Request) (file : Input) (state : Command.State) (pos : Nat) :
    M Environment := do
  let line := lineAt file pos
  step "parse" line
  let parsed := parse file state pos
  let stx := parsed.stx
  if deeperThan request.maxDepth stx then
    refuse "too_deep" line s!"the syntax is nested more than {request.maxDepth} levels deep"
  failOn parsed.error?
  if stx.isOfKind ``Parser.Command.eoi then return state.env
  let mut defines := false
  if request.hygiene then
    match Hygiene.check stx (namespaceOf state) (fun _ => none) {} (allowedIn stx) with
    | .ok passed => defines := passed.defines
    | .error violation => refuse "hygiene" (lineAt file violation.pos) s!"{violation.what} is not allowed"
  if Parser.isTerminalCommand stx then return state.env
  step "run" line
  -- The judge's kernel checks every proof. Only `decide +kernel` needs the kernel's answer here.
  let after ← start file (setOption state `debug.skipKernelTC (stx.find? (·.getId == `kernel)).isNone) stx
  failOn (← finish after)[0]?
  if defines then
    if let some what := Hygiene.metaDefinition? state.env after.env then
      refuse "hygiene" line s!"{what} is not allowed"
  modify (· ++ (cardsIn (namespaceOf state) stx).map fun card =>
    (toString card.name, startOf card.proof, stopOf card.proof))
  commands request file after parsed.next

private def compile (request : Request) : M Unit := do
  let file := input request.source (toString request.module)
  let header ← match ← parseHeader file with
    | .ok header => pure header
    | .error problem => throwThe Refusal { toProblem := problem, reason := "imports" }
  -- Python has seen that each import exists, so a failure here is a clash between two of them.
  let state ← match ← (load request.module header request.options).toBaseIO with
    | .ok state => pure state
    | .error error => refuse "imports" 1 (clip (toString error))
  let env ← commands request file state header.next
  step "write" 1
  writeModule env request.olean
  Export.write request.exported #[] (localConstants env)

def run (request : Request) : IO Json := do
  match ← ((compile request).run #[]).run with
  | .error refusal => return Json.mkObj [("refusal", toJson refusal)]
  | .ok (_, proofs) => return Json.mkObj [("proofs", toJson proofs)]

end Tool.Blueprint.Solution
