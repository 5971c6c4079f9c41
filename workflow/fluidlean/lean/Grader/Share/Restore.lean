import Grader.Common.Placeholder
import Grader.Map.Module

/-!
On its way down a stub, a fork server takes each card's statement from the compiled stub, and does not elaborate it
again. Lean still runs the command, with its modifiers and attributes. No submission's text is run in this way.
-/

namespace Tool.Restore
open Lean Elab

with_lean_internals

/-- Each card's theorem and axiom, by the axiom's name. It is empty whenever a child is forked. -/
builtin_initialize compiled : IO.Ref (NameMap (TheoremVal × AxiomVal)) ← IO.mkRef {}

private def partKind : Name := `Tool.Restore.part

/-- The compiled statement or proof, in the place of the `written` one. -/
private def part (axiomName : Syntax) (isProof : Bool) (written : Syntax) : Syntax :=
  .node (.fromRef written) partKind (if isProof then #[axiomName, mkNullNode] else #[axiomName])

private def elabPart : Term.TermElab := fun stx _ => do
  let some (card, placeholder) := (← compiled.get).find? stx[0].getId | throwUnsupportedSyntax
  if stx.getNumArgs == 1 then return card.type
  Placeholder.addAxiom placeholder
  return card.value

/-- The compiled statement has the section's variables and universes in it already. -/
private def withParts (stx axiomName : Syntax) (card : TheoremVal) : Command.CommandElabM Unit := do
  let (name, universes) := (⟨stx[1][1][0]⟩, card.levelParams.toArray.map mkIdent)
  let (type, value) := (⟨part axiomName false stx[1][2]⟩, ⟨part axiomName true stx[1][3]⟩)
  let declId ← withRef stx[1][1] `(declId| $name:ident.{$universes,*})
  let restated ← withRef stx[1] `(theorem $declId : $type := no_implicit_lambda% $value)
  let bare (scope : Command.Scope) := { scope with varDecls := #[], varUIds := #[], includedVars := [], omittedVars := [], levelNames := [] }
  Command.withScope bare (Command.elabDeclaration (stx.setArg 1 restated.raw[1]))

/-- A statement that declares something itself, such as a matcher, is left to Lean. So is any that comes out otherwise. -/
private def elabCard : Command.CommandElab := fun stx => do
  let cards ← compiled.get
  -- `Placeholder.inLine` comes first.
  if cards.isEmpty || Elab.async.get (← getOptions) || !stx[1].isOfKind ``Parser.Command.theorem then throwUnsupportedSyntax
  let some axiomName := stx[1][3].find? (cards.contains ·.getId) | throwUnsupportedSyntax
  let some (card, _) := cards.find? axiomName.getId | throwUnsupportedSyntax
  unless card.type.getUsedConstants.all ((← getEnv).setExporting false).contains do throwUnsupportedSyntax
  withLogging (withParts stx axiomName card)
  let same (made : ConstantInfo) := made.type.equal card.type && made.levelParams == card.levelParams
  unless !(← get).messages.hasErrors && (((← getEnv).setExporting false).find? card.name).any same do throwUnsupportedSyntax

builtin_initialize
  Term.termElabAttribute.addBuiltin partKind `Tool.Restore.elabPart elabPart
  Command.commandElabAttribute.addBuiltin ``Parser.Command.declaration `Tool.Restore.elabCard elabCard

/-- Runs `action`, which elaborates the stub's own text and nothing else. -/
def during (stub_context : Wire.StubContext) (action : IO α) : IO α := do
  let constants : Std.HashMap String ConstantInfo := Map.byUserName (← readStub stub_context.module).constants
  -- A tactic in a statement may have left a lemma that the statement does not use.
  let withLemma := Std.HashSet.ofList <| constants.values.filterMap fun info => match info.name with
    | .str parent last => if last.startsWith "_proof_" then some (userName parent) else none
    | _ => none
  compiled.set <| (stub_context.cards.filter (!withLemma.contains ·.name)).foldl (init := {}) fun cards card =>
    match constants.get? card.name, constants.get? card.axiom_name with
    | some (.thmInfo proved), some (.axiomInfo placeholder) => cards.insert card.axiom_name.toName (proved, placeholder)
    | _, _ => cards
  try action finally compiled.set {}

else

def during (_ : Wire.StubContext) (action : IO α) : IO α := action

end Tool.Restore
