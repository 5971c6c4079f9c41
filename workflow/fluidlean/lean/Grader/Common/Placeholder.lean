import Grader.Common.Cards
import Grader.Common.Version

/-!
What a placeholder does in our own Lean: it declares its card's axiom. This is built into the tool, so
that a stub need not import Lean's elaborator. NSEPlaceholder.lean has the syntax.
-/

namespace Tool.Placeholder
open Lean Elab Meta

/-- A module's options hold this, so that its stub and a submission declare the same axioms. -/
register_builtin_option fluidlean.blank : Bool := {
  defValue := false
  descr := "give a card's axiom the type `∀ p : Prop, p`, so that `@[to_additive]` can translate its proof" }

private def declareKind : Name := `NSEPlaceholder.declare

/-- The translation of a `@[defeq]` card gets that tag only if its proof counts as `rfl`. -/
def addAxiom (placeholder : AxiomVal) : CoreM Unit := do
  addDecl (.axiomDecl placeholder)
  if fluidlean.blank.get (← getOptions) then Version.tagAsRfl placeholder.name

/-- The goal, closed over its context, as an axiom. -/
private def typed (name : Name) (context : Array Expr) (goal : Expr) : TermElabM Expr := do
  let type ← instantiateMVars (← mkForallFVars context goal)
  let type ← instantiateMVars (← Term.levelMVarToParam type)
  let levelParams := (collectLevelParams {} type).params.toList
  addAxiom { name, levelParams, type, isUnsafe := false }
  return mkAppN (.const name (levelParams.map .param)) context

/-- An axiom that proves the goal and any translation of it. The judge admits it below the stub's theorems only. -/
private def blank (name : Name) (context : Array Expr) (goal : Expr) : TermElabM Expr := do
  let type := Expr.forallE `p (.sort .zero) (.bvar 0) .default
  addAxiom { name, levelParams := [], type, isUnsafe := false }
  return mkAppN (.app (.const name []) (← mkArrowN (← context.mapM (inferType ·)) goal)) context

/-- An error is logged, not thrown, or the placeholder would go on to its generic axiom. -/
private def declare : Tactic.Tactic := fun stx => Tactic.withMainContext do
  let goal ← Tactic.getMainGoal
  let context := (← getLCtx).foldl (init := #[]) fun variables decl =>
    if decl.isAuxDecl then variables else variables.push decl.toExpr
  let form := if fluidlean.blank.get (← getOptions) then blank else typed
  try goal.assign (← form stx[0].getId context (← goal.getType))
  catch error => logException error; admitGoal goal
  Tactic.replaceMainGoal []

/--
An asynchronous proof may declare only names below its theorem's, so a theorem with a placeholder is
elaborated in line. Every other theorem stays asynchronous.
-/
private def inLine : Command.CommandElab := fun stx => do
  let isPlaceholder (node : Syntax) := node.isOfKind placeholderKind || node.isOfKind declareKind
  unless Elab.async.get (← getOptions) && (stx.find? isPlaceholder).isSome do throwUnsupportedSyntax
  Command.withScope (fun scope => { scope with opts := Elab.async.set scope.opts false }) do
    Command.elabCommand stx

builtin_initialize
  Tactic.tacticElabAttribute.addBuiltin declareKind `Tool.Placeholder.declare declare
  Command.commandElabAttribute.addBuiltin ``Parser.Command.declaration `Tool.Placeholder.inLine inLine

end Tool.Placeholder
