import Tool.Common.Export
import Tool.Compile.Hygiene
import Tool.Compile.Imports
import Tool.Extract.Named
import Tool.Compile.PutBack
import Tool.Compile.Recover

/-!
Compiles a submission in one pass. Each command is judged for hygiene before it runs. One that fails is
rolled back, and its cards get their placeholders again. The constants go to a file for the judge.
-/

namespace Tool.Compile
open Lean Elab

structure Request where
  module : Name
  source : String
  options : Array (Name × String)
  cards : Array PristineCard
  /-- The digests of the pristine stub's commands. Without them, hygiene is not judged. -/
  digests : Option (Array String)
  /-- Without it, the header is not judged. -/
  imports : Option ImportRule
  maxDepth : Nat
  /-- How many commands may be running at once. -/
  window : Nat
  /-- The commands that ran away in earlier attempts, each once for every time that it did. -/
  runaways : Array Nat
  /-- From here on, only the stub's own text is run. -/
  giveUpAt : Option Nat
  /-- The same after this many milliseconds, so that a slow file keeps the credit that it has earned. -/
  patience : Nat
  /-- Whether to report the constants that each proof names. -/
  named : Bool
  output : String
  deriving FromJson

/-- A command that was rolled back. -/
structure Failure extends Problem where
  pos : Nat
  /-- The cards that it costs. -/
  cards : Array String
  declares : Array String
  deriving ToJson

/-- Why the whole file earns nothing. -/
structure Refusal extends Problem where
  reason : String
  deriving ToJson

/-- A place between two commands. -/
structure Cursor where
  pos : Nat
  state : Command.State
  allowance : Hygiene.Allowance

structure Running where
  before : Cursor
  after : Cursor
  stx : Syntax
  defines : Bool
  cancel : IO.CancelToken

structure Context extends Request where
  file : Input
  deadline : Nat
  pristine : Std.HashMap String PristineCard

structure Log where
  failures : Array Failure := #[]
  /-- The cards that were submitted with their placeholders. -/
  untouched : Array String := #[]
  named : Array (String × Array Name) := #[]
  deriving ToJson

abbrev M := ReaderT Context (StateRefT Log (ExceptT Refusal IO))

private def refuse (reason : String) (pos : Nat) (message : String) : M α := do
  throwThe Refusal { reason, message, line := lineAt (← read).file pos }

private partial def deeperThan (limit : Nat) (stx : Syntax) : Bool :=
  limit == 0 || stx.getArgs.any (deeperThan (limit - 1))

private def ownCards (cursor : Cursor) (stx : Syntax) : M (Array (CardSyntax × PristineCard)) := do
  let pristine := (← read).pristine
  return (cardsIn (namespaceOf cursor.state) stx).filterMap fun card =>
    pristine[toString card.name]?.map (card, ·)

private def hygiene (cursor : Cursor) (stx : Syntax) : M (Except Hygiene.Violation Hygiene.Passed) := do
  let context ← read
  if context.digests.isNone then return .ok { allowance := cursor.allowance }
  return Hygiene.check stx (namespaceOf cursor.state)
    (fun name => context.pristine[toString name]?.map (·.axiomName)) cursor.allowance

/--
Records a failed command and returns the state to go on from. It tries placeholders for the proofs that
have errors, then for all the command's proofs, then the stub's own command.
-/
private def putBack (cursor : Cursor) (stx : Syntax) (problems : Array Problem) : M Command.State := do
  let context ← read
  let file := context.file
  let cards ← ownCards cursor stx
  let inside (card : CardSyntax) (problem : Problem) :=
    lineAt file card.start ≤ problem.line && problem.line ≤ lineAt file (stopOf card.proof)
  let broken := cards.filter fun (card, _) => problems.any (inside card)
  let record (lost : Array (CardSyntax × PristineCard)) : M Unit := modify fun log =>
    { log with failures := log.failures.push {
        toProblem := problems[0]!, pos := cursor.pos, cards := lost.map (·.2.name)
        declares := (nodesIn (·.isOfKind ``Parser.Command.declId) stx).map (toString ·[0].getId) } }
  let strikes := context.runaways.count cursor.pos
  let some (_, first) := cards[0]? | record cards; return cursor.state
  let mut attempts := #[]
  if strikes == 0 && !broken.isEmpty && broken.size < cards.size then
    attempts := attempts.push (broken, withPlaceholders file stx broken)
  if strikes ≤ 1 then attempts := attempts.push (cards, withPlaceholders file stx cards)
  if strikes ≤ 2 then attempts := attempts.push (cards, first.command)
  step "run" cursor.pos
  for (lost, text) in attempts do
    if let .ok _ ← hygiene cursor (parse (input text) cursor.state 0).stx then
      if let some state ← runText cursor.state text then record lost; return state
  record cards
  return cursor.state

/-- Waits for a command. If it failed, returns the place to go on from. -/
private def settle (running : Running) : M (Option Cursor) := do
  let errors ← finish running.after.state
  unless errors.isEmpty do
    let problems ← (errors.extract 0 16).mapM (Problem.of ·)
    let state ← putBack running.before running.stx problems
    return some { running.after with state, pos := pastLean3End (← read).file state running.stx running.after.pos }
  if running.defines then
    if let some what := Hygiene.metaDefinition? running.before.state.env running.after.state.env then
      refuse "hygiene" running.before.pos s!"{what} is not allowed"
  for (card, pristine) in ← ownCards running.before running.stx do
    if card.isPlaceholder pristine.axiomName then
      modify fun log => { log with untouched := log.untouched.push pristine.name }
  if (← read).named then
    let named := namedConstants running.after.state (cardsIn (namespaceOf running.before.state) running.stx)
    modify fun log => { log with named := log.named ++ named }
  return none

/-- The parse error of the command at `cursor`, or of stray text that trails a proof. -/
private def parseError? (cursor : Cursor) (parsed : Parsed) : M (Option Message) := do
  let file := (← read).file
  let indent := columnAt file cursor.pos
  if parsed.error?.isNone && columnAt file parsed.next > indent && !(← ownCards cursor parsed.stx).isEmpty then
    unless startsCommand file cursor.state indent parsed.next do
      return (parse file cursor.state parsed.next).error?
  return parsed.error?

/--
The judge's kernel checks every proof, so it is skipped here, except where a tactic such as
`decide +kernel` may ask the kernel in order to choose a branch.
-/
private def launch (cursor : Cursor) (parsed : Parsed) (passed : Hygiene.Passed) : M Running := do
  let context ← read
  let asksKernel := (parsed.stx.find? (·.getId == `kernel)).isSome
  let state := { setOption (setOption cursor.state `warningAsError false) `debug.skipKernelTC (!asksKernel) with
    infoState.enabled := context.named && !(cardsIn .anonymous parsed.stx).isEmpty }
  let cancel ← IO.CancelToken.new
  step "run" cursor.pos
  let state ← start context.file state parsed.stx cancel
  return { before := cursor, after := { pos := parsed.next, state, allowance := passed.allowance },
           stx := parsed.stx, defines := passed.defines, cancel }

/-- Commands run ahead only while all goes well, so the outcome does not depend on the window. -/
private partial def commands (cursor : Cursor) (running : List Running) : M Command.State := do
  let context ← read
  let drain (alone : M Command.State) : M Command.State := do
    let oldest :: later := running | alone
    let some resumed ← settle oldest | commands cursor later
    later.forM (·.cancel.set)
    commands resumed []
  if running.length ≥ context.window || running.any (·.defines) then return ← drain (pure cursor.state)
  step "parse" cursor.pos
  let parsed := parse context.file cursor.state cursor.pos
  if deeperThan context.maxDepth parsed.stx then
    refuse "too_deep" cursor.pos s!"the syntax is nested more than {context.maxDepth} levels deep"
  if let some error ← parseError? cursor parsed then return ← drain do
    let stx := if startOf parsed.stx == cursor.pos then parsed.stx else .missing
    let state ← putBack cursor stx #[← Problem.of error]
    let pos := pastLean3End context.file state stx (resume context.file cursor.state cursor.pos stx)
    commands { cursor with state, pos } []
  if parsed.stx.isOfKind ``Parser.Command.eoi then return ← drain (pure cursor.state)
  match ← hygiene cursor parsed.stx with
  | .error violation => drain (refuse "hygiene" violation.pos s!"{violation.what} is not allowed")
  | .ok passed =>
    if Parser.isTerminalCommand parsed.stx then return ← drain (pure cursor.state)
    let abandoned := passed.edited && (context.giveUpAt.any (· ≤ cursor.pos) || (← IO.monoMsNow) > context.deadline)
    if abandoned || context.runaways.contains cursor.pos then return ← drain do
      let state ← putBack cursor parsed.stx #[{ line := lineAt context.file cursor.pos, message := "" }]
      commands { pos := parsed.next, state, allowance := passed.allowance } []
    let started ← launch cursor parsed passed
    commands started.after (running ++ [started])

private def compile : M Unit := do
  let context ← read
  let header ← match ← parseHeader context.file with
    | .ok header => pure header
    | .error problem => throwThe Refusal { toProblem := problem, reason := "imports" }
  if let some rule := context.imports then
    if let some message ← rule.violation? header then refuse "imports" 0 message
  let needed := !context.cards.isEmpty && !header.imports.any (·.module == placeholderModule)
  let imports := if needed then header.imports.push { module := placeholderModule, isExported := !header.isModule }
    else header.imports
  let state ← match ← (load context.module { header with imports } context.options).toBaseIO with
    | .ok state => pure state
    | .error error =>
      -- Imports that the submission added may clash. The original ones always load.
      let original (entry : Import) := context.imports.any (·.required.contains (importText header entry))
      if header.imports.all fun entry => entry.module == placeholderModule || original entry then throwThe IO.Error error
      refuse "imports" 0 (clip (toString error))
  let state ← commands { pos := header.next, state, allowance := .of (context.digests.getD #[]) } []
  step "write" 0
  Export.write context.output (imports.map (·.module)) (localConstants state.env)

def run (request : Request) : IO Json := do
  let context : Context := { request with
    file := input request.source (toString request.module)
    deadline := (← IO.monoMsNow) + request.patience
    pristine := request.cards.foldl (fun all card => all.insert card.name card) {} }
  match ← ((compile.run context).run {}).run with
  | .error refusal => return Json.mkObj [("refusal", toJson refusal)]
  | .ok (_, log) => return toJson log

end Tool.Compile
