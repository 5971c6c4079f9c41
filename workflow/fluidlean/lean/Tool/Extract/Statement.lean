import Grader.Common.Fingerprint
import Tool.Extract.Context

/-!
Compiles a module of a blueprint. In a card's module, the one theorem that ends in `sorry` gets the
placeholder instead. Everything else, and all of a definition module, stays as it is written.
-/

namespace Tool.Blueprint.Statement
open Lean Elab

structure Request where
  module : Name
  source : String
  options : Array (Name × String)
  /-- The card's axiom. A definition module has none. -/
  axiomName : Option String
  olean : String
  deriving FromJson

structure Card where
  /-- The name that the statement declares, which need not be the platform's name for it. -/
  declares : String
  kind : String
  line : Nat
  signature : String
  docstring : Option String
  context : Array String
  /-- Where the placeholder is in the stub. -/
  span : Nat × Nat
  deriving ToJson

structure Failure extends Problem where
  reason : String := "does_not_compile"
  deriving ToJson

structure Progress where
  stub : String
  state : Command.State
  context : ContextStack := #[]
  card? : Option Card := none

abbrev M := ExceptT Failure IO

private def failOn (error? : Option Message) (line : Nat) : M Unit := do
  if let some error := error? then throw { line, message := (← Problem.of error).message }

private def isHole (card : CardSyntax) : Bool :=
  [#[":=", "by", "sorry"], #[":=", "sorry"]].contains (tokensOf card.proof)

private partial def commands (request : Request) (file : Input) (progress : Progress) (pos : Nat) :
    M Progress := do
  let line := lineAt file pos
  step "run" line
  let parsed := parse file progress.state pos
  failOn parsed.error? line
  if parsed.stx.isOfKind ``Parser.Command.import then throw { line, message := "`import` must come first" }
  if Parser.isTerminalCommand parsed.stx then return progress
  let source := request.source
  let mut progress := progress
  let mut edits := #[]
  if let some axiomName := request.axiomName then
    for card in (cardsIn (namespaceOf progress.state) parsed.stx).filter isHole do
      if progress.card?.isSome then
        throw { line, reason := "no_hole", message := "more than one theorem ends in `sorry`" }
      let text := placeholderText axiomName
      let offset := progress.stub.utf8ByteSize + (startOf card.proof - pos)
      let doc := card.modifiers[0][0]
      edits := #[{ start := startOf card.proof, stop := stopOf card.proof, text : Edit }]
      progress := { progress with card? := some {
        declares := toString card.name, kind := card.keyword.getAtomVal, line := lineAt file (startOf card.keyword)
        signature := slice source (startOf card.keyword) (stopOf card.signature)
        docstring := if isDoc doc then some (slice source (startOf doc + 3) (stopOf doc - 2)).trimAscii.toString else none
        context := progress.context.of source parsed.stx, span := (offset, offset + text.utf8ByteSize) } }
  let stub := progress.stub ++ applyEdits source pos parsed.next edits
  let stubFile := input stub (toString request.module)
  let stubbed := parse stubFile progress.state progress.stub.utf8ByteSize
  failOn stubbed.error? line
  let state ← start stubFile progress.state stubbed.stx
  failOn (← finish state)[0]? line
  commands request file { progress with stub, state, context := progress.context.after stub stubbed.stx state }
    parsed.next

/-- The fingerprint of a card, and one that also covers each definition of the corpus that it depends on. -/
private def fingerprints (env : Environment) (card : Card) : M (List (String × Json)) := do
  let some info := (localConstants env).find? (userName ·.name == card.declares)
    | throw { line := card.line, message := s!"`{card.declares}` was not declared" }
  let modules := env.header.moduleNames
  let inCorpus (name : Name) := (env.getModuleIdxFor? name).all fun index =>
    [`Theorems, `Definitions].contains modules[index.toNat]!.getRoot
  let published := Fingerprint.published env.toKernelEnv.find?
  [("fingerprint", published), ("meaning", { published with deep := inCorpus })].mapM fun (key, context) => do
    return (key, toJson (Sha256.hex (← Fingerprint.run context #[info.name])[0]!.hash))

private def build (request : Request) : M Json := do
  let header (text : String) : M Header := do
    match ← parseHeader (input text) with
    | .ok header => return header
    | .error problem => throw { toProblem := problem }
  let original ← header request.source
  let last := stopOf original.stx
  let added := if request.axiomName.isNone then "" else
    if last == 0 then s!"import {placeholderModule}\n\n" else s!"\nimport {placeholderModule}"
  let stub := applyEdits request.source 0 original.next #[{ start := last, stop := last, text := added }]
  let stubHeader ← header stub
  for entry in stubHeader.imports do
    unless ← (do (← findOLean entry.module).pathExists).catchExceptions (fun _ => pure false) do
      throw { line := 1, reason := "missing_import", message := s!"there is no module `{entry.module}` to import" }
  let state ← match ← (load request.module stubHeader request.options).toBaseIO with
    | .ok state => pure state
    | .error error => throw { line := 1, message := clip (toString error) }
  let done ← commands request (input request.source (toString request.module)) { stub, state } original.next
  let mut result := Json.mkObj [("stub", toJson done.stub)]
  if request.axiomName.isSome then
    let some card := done.card? | throw { line := 1, reason := "no_hole", message := "no theorem ends in `sorry`" }
    result := result.setObjVal! "card" ((toJson card).mergeObj (.mkObj (← fingerprints done.state.env card)))
  writeModule done.state.env request.olean
  return result

def run (request : Request) : IO Json := do
  match ← (build request).run with
  | .ok result => return result
  | .error failure => return Json.mkObj [("refusal", toJson failure)]

end Tool.Blueprint.Statement
