import Grader.Compile.Hygiene
import Grader.Compile.Messages
import Grader.Compile.PutBack
import Grader.Compile.Recover
import Grader.Map.Module

/-!
Compiles a submission in one pass. Each command is judged for hygiene before it runs. One that fails is
rolled back, and its cards get their placeholders again. The constants go to a file for the judge.
A fork server runs the stub's own text in the same way, so that a submission can start where it leaves the stub.
-/

namespace Tool.Compile
open Lean Elab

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

/-- A module, and each place of its stub that the fork server has reached. -/
structure StubStates where
  stub_context : Wire.StubContext
  /-- The cards, by their written names. -/
  pristine : Std.HashMap String (Array Wire.PristineCard)
  snapshots : Array (Cursor × Wire.Report) := #[]

/-- The layers of a compile. The audit also puts them together in other ways. -/
structure Layers where
  hygiene := Hygiene.check
  /-- Looks at the info trees of each command that has cards and succeeds. -/
  observe : Option (Input → Command.State → Array (CardSyntax × Wire.Theorem) → IO (Array String)) := none

structure Context extends Wire.CompileRequest, StubStates, Layers where
  file : Input
  deadline : Nat
  /-- No command that starts here or later is run. -/
  stop : Option Nat := none

abbrev M := ReaderT Context (StateRefT Wire.Report IO)

private def Context.ownCard? (context : Context) (cursor : Cursor) (card : CardSyntax) : Option Wire.PristineCard := do
  let namesakes ← context.pristine[toString card.name]?
  namesakes.pop.find? (!isDeclared cursor.state.env ·.name.toName) <|> namesakes.back?

private def Context.ownCards (context : Context) (cursor : Cursor) (stx : Syntax) :=
  (cardsIn (namespaceOf cursor.state) stx).filterMap fun card => (context.ownCard? cursor card).map (card, ·)

private def hygiene (cursor : Cursor) (source : String) (stx : Syntax) (skip : Syntax → Bool := fun _ => false) :
    M (Except Hygiene.Violation Hygiene.Passed) := do
  let context ← read
  let cards part := (context.ownCards cursor part).map fun (card, own) => (card, card.isPlaceholder own.axiom_name)
  return context.hygiene context.stub_context
    { source, stx, cards, context := parserContext cursor.state, allowance := cursor.allowance } skip

/--
Records a failed command and returns the state to go on from. It tries placeholders for the proofs that
have errors, then for all the command's proofs, then the stub's own command.
-/
private def putBack (cursor : Cursor) (stx : Syntax) (messages : Array Wire.Message) (reason := "proof_error") :
    M Command.State := do
  let context ← read
  let file := context.file
  let cards := context.ownCards cursor stx
  let broken := cards.filter fun (card, _) => messages.any fun { line, severity, .. } =>
    severity == "error" && lineAt file card.start ≤ line && line ≤ lineAt file (stopOf card.proof)
  let record (lost : Array (CardSyntax × Wire.PristineCard)) : M Unit := modify fun report =>
    { report with failures := report.failures.push {
        reason, messages, pos := cursor.pos, cards := lost.map (·.2.name)
        declares := (nodesIn (·.isOfKind ``Parser.Command.declId) stx).map (toString ·[0].getId) } }
  let strikes := context.runaways.count cursor.pos
  let some (_, first) := cards[0]? | record cards; return cursor.state
  let mut attempts := #[]
  if strikes == 0 && reason == "proof_error" && !broken.isEmpty && broken.size < cards.size then
    attempts := attempts.push (broken, withPlaceholders file stx broken)
  if strikes ≤ 1 && reason != "too_deep" then attempts := attempts.push (cards, withPlaceholders file stx cards)
  if strikes ≤ 2 then attempts := attempts.push (cards, first.command)
  step "run" cursor.pos
  for (lost, text) in attempts do
    if let .ok { defines := false, .. } ← hygiene cursor text (parse (input text) cursor.state 0).stx then
      if let some state ← runText cursor.state text then record lost; return state
  record cards
  return cursor.state

private def refuseCode (cursor : Cursor) (stx : Syntax) (after : Command.State) : M (Option Command.State) := do
  let some what := Code.inDefinition? cursor.state.env after.env | return none
  putBack cursor stx #[errorAt (← read).file cursor.pos s!"{what} is not allowed"] "hygiene"

/-- Waits for a command. If it failed, returns the place to go on from. -/
private def settle (running : Running) : M (Option Cursor) := do
  let context ← read
  let { before, after, stx, .. } := running
  let log ← messagesOf after.state
  if log.hasErrors then
    let state ← putBack before stx (← showMessages log.toArray)
    return some { after with state, pos := pastLean3End context.file state stx after.pos }
  if running.defines then
    if let some state ← refuseCode before stx after.state then return some { after with state }
  let cards := (cardsIn (namespaceOf before.state) stx).map fun card =>
    let own? := context.ownCard? before card
    (card, { name := own?.elim (toString card.name) (·.name), line := lineAt context.file (startOf card.keyword)
             proof := (startOf card.proof, stopOf card.proof), untouched := own?.any (card.isPlaceholder ·.axiom_name) })
  let observed ← context.observe.elim (pure #[]) (· context.file after.state cards)
  modify fun report => { report with theorems := report.theorems ++ cards.map (·.2), observed := report.observed ++ observed }
  if suggests stx then modify fun report => { report with suggestions := report.suggestions ++ suggestionsIn context.file after.state stx }
  return none

/-- The parse error of the command at `cursor`, or of stray text that trails a proof. -/
private def parseError? (context : Context) (cursor : Cursor) (parsed : Parsed) : Option Message :=
  parsed.error? <|> do
    guard <| !(context.ownCards cursor parsed.stx).isEmpty && isStray context.file cursor.state cursor.pos parsed.next
    (parse context.file cursor.state parsed.next).error?

/-- These only note a theorem somewhere. -/
private def plainAttributes := ["simp", "defeq", "grind", "ext", "congr", "spec", "deprecated"]

/-- `decide +kernel` and attributes such as `@[to_dual]` ask the kernel in order to choose a branch. -/
private def mayAskKernel (stx : Syntax) (isStubs : Bool) : Bool :=
  let asks (node : Syntax) := node.getId == `kernel ||
    (node.isOfKind ``Parser.Term.attrInstance && !(tokensOf node[1])[0]?.any plainAttributes.contains)
  let isChecked := !(cardsIn .anonymous stx).isEmpty || (isStubs && stx.isOfKind ``Parser.Command.declaration)
  !isChecked || (stx.find? asks).isSome

/-- The judge's kernel checks every proof, and the build's has checked the stub's own declarations, so it is skipped here. -/
private def launch (cursor : Cursor) (stx : Syntax) (cancel : Option IO.CancelToken := none) (isStubs := false) : M Command.State := do
  let context ← read
  let options := [(`warningAsError, false), (Version.versoSuggestions, false), (`debug.skipKernelTC, !mayAskKernel stx isStubs)]
  let state := options.foldl (fun state (name, value) => setOption state name value) cursor.state
  step "run" cursor.pos
  let isObserved := context.observe.isSome && !(cardsIn .anonymous stx).isEmpty
  start context.file { state with infoState.enabled := isObserved || suggests stx } stx cancel

/-- Records a violation. A sketch, whose only fault is its gaps, is run for the goals at them. -/
private def refuse (cursor : Cursor) (stx : Syntax) (violation : Hygiene.Violation) : M Command.State := do
  let context ← read
  let mut messages := #[errorAt context.file violation.pos violation.message]
  if let .ok { defines := false, .. } ← hygiene cursor context.source stx isGap then
    if context.runaways.isEmpty && (← IO.monoMsNow) < context.deadline then
      let after ← launch cursor (showingGoals stx)
      let log ← messagesOf after
      messages := messages ++ (← showMessages log.toArray)
      -- A sketched helper stays, so that the proofs below it show their own goals.
      if !log.hasErrors && (context.ownCards cursor stx).isEmpty then
        return Function.const _ after (← putBack cursor stx messages violation.reason)
  putBack cursor stx messages violation.reason

/-- Notes the cards that give later commands more than their statements, and the made-up names, which may be any card's. -/
private def noteTies (cursor : Cursor) (stx : Syntax) : M Unit := do
  let context ← read
  let cards := context.ownCards cursor stx
  let shared := cards.size > 1 || (stx.find? (·.isOfKind ``Parser.Command.mutual)).isSome
  let tied := (cards.filter (shared || ·.1.givesMore)).map (·.2.name)
  let madeUp := (nodesIn (isMadeUp ·.getId) stx).map (toString ·.getId)
  modify fun report => { report with tied := report.tied ++ tied ++ madeUp }

/-- Commands run ahead only while all goes well, so the outcome does not depend on the window. -/
private partial def commands (cursor : Cursor) (running : List Running) : M Cursor := do
  let context ← read
  let drain (alone : M Cursor) : M Cursor := do
    let oldest :: later := running | alone
    let some resumed ← settle oldest | commands cursor later
    later.forM (·.cancel.set)
    commands resumed []
  if running.length ≥ context.window || running.any (·.defines) || context.stop.any (· ≤ cursor.pos) then
    return ← drain (pure cursor)
  step "parse" cursor.pos
  let parsed := parse context.file cursor.state cursor.pos
  let stx := parsed.stx
  noteTies cursor stx
  let goOn (state : Command.State) := commands { cursor with state, pos := parsed.next } []
  if let some error := parseError? context cursor parsed then return ← drain do
    let stx := if startOf stx == cursor.pos then stx else .missing
    let state ← putBack cursor stx (← showMessages #[error])
    let pos := pastLean3End context.file state stx (resume context.file cursor.state cursor.pos stx)
    commands { cursor with state, pos } []
  if stx.isOfKind ``Parser.Command.eoi then return ← drain (pure cursor)
  match ← hygiene cursor context.source stx with
  | .error violation => drain do goOn (← refuse cursor stx violation)
  | .ok passed =>
    if Parser.isTerminalCommand stx then return ← drain (pure cursor)
    let abandoned := passed.edited && (context.give_up_at.any (· ≤ cursor.pos) || (← IO.monoMsNow) > context.deadline)
    if abandoned || context.runaways.contains cursor.pos then return ← drain do
      goOn (← putBack cursor stx #[errorAt context.file cursor.pos ""])
    if passed.defines then
      if let some bare := Code.withoutAttributes? stx then
        unless running.isEmpty do return ← drain (pure cursor)
        if let some state ← refuseCode cursor stx (← launch cursor bare) then return ← goOn state
    let cancel ← IO.CancelToken.new
    let after := { pos := parsed.next, state := ← launch cursor stx cancel (!passed.edited), allowance := passed.allowance }
    commands after (running ++ [{ before := cursor, after, stx, defines := passed.defines, cancel }])

private def contextOf (states : StubStates) (request : Wire.CompileRequest) (layers : Layers) : IO Context :=
  return { request, states, layers with
    file := input request.source states.stub_context.file, deadline := (← IO.monoMsNow) + request.patience_ms }

/-- The place after the header. The fork server has loaded what that imports. -/
private def opening (context : Context) : IO (Cursor × Wire.Report) := do
  let (.ok header, some env) := (← parseHeader context.file, ← imported.get) | throw <| .userError "no header is loaded"
  let state ← load context.stub_context.module { header with imports := env.header.imports } context.stub_context.options
  return ({ pos := header.next, state, allowance := .of context.stub_context.digests }, default)

def StubStates.of (stub_context : Wire.StubContext) : StubStates :=
  { stub_context, pristine := stub_context.cards.groupByKey (·.written) }

/-- Runs the stub as far as `upto`, and keeps each place on the way. -/
partial def StubStates.advance (states : StubStates) (upto : Nat) : IO StubStates := do
  let request := { (default : Wire.CompileRequest) with source := states.stub_context.stub, window := 1, patience_ms := 2 ^ 62 }
  let context ← contextOf states request {}
  let rec go (snapshots : Array (Cursor × Wire.Report)) (last : Cursor × Wire.Report) : IO StubStates := do
    if last.1.pos ≥ upto then return { states with snapshots }
    let next ← ((commands last.1 []).run { context with stop := some (last.1.pos + 1) }).run last.2
    if next.1.pos == last.1.pos then return { states with snapshots } else go (snapshots.push next) next
  match states.snapshots.back? with
  | some last => go states.snapshots last
  | none => let first ← opening context; go #[first] first

/-- The last place that the submission shares with the stub. Its own text may lengthen the command before. -/
private def resumeAt (context : Context) : IO (Cursor × Wire.Report) := do
  let shared := context.snapshots.takeWhile (·.1.pos ≤ context.upto)
  for ((before, _), place) in (shared.zip (shared.extract 1)).reverse do
    let parsed := parse context.file before.state before.pos
    if parsed.next == place.1.pos && (parseError? context before parsed).isNone then return place
  opening context

/-- The constants that are new since `before`, with those of the module's that they use, and all the others. -/
private partial def needed (before after : Environment) : Array ConstantInfo × Array ConstantInfo :=
  let all := localConstants after
  let own := byName all
  let rec visit (found : NameSet) (name : Name) : NameSet :=
    match own[name]? with
    | none => found
    | some info => if found.contains name then found else (Map.declaredWith info ++ Walk.usedBy info).foldl visit (found.insert name)
  let known := before.toKernelEnv
  let found := all.foldl (fun found info => if (known.find? info.name).isNone then visit found info.name else found) {}
  all.partition (found.contains ·.name)

def run (states : StubStates) (layers : Layers) (request : Wire.CompileRequest) : IO Wire.Report := do
  let context ← contextOf states request layers
  step "parse" request.upto
  let (first, report) ← resumeAt context
  let limit (scope : Command.Scope) := { scope with opts := request.heartbeats.elim scope.opts (scope.opts.set `maxHeartbeats) }
  let (last, report) ← ((commands { first with state.scopes := first.state.scopes.map limit } []).run context).run report
  step "write" 0
  let (constants, kept) := needed first.state.env last.state.env
  if let some olean := request.olean then writeModule last.state.env olean
  let (exported, comparison) ← request.compare.elim (pure (constants, default)) fun compare =>
    let kept := Std.HashSet.ofArray (kept.map (userName ·.name))
    let compare := { compare with definitions := compare.definitions.filter (!kept.contains ·) }
    Map.onStub last.state.env states.stub_context.module (states.stub_context.cards.map (·.name)) compare constants
  IO.FS.writeBinFile dataFile (← Export.write exported)
  return { report with comparison }

end Tool.Compile
