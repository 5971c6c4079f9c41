module

prelude
-- Whatever this file imports reaches every module above a stub, with its names and keywords.
public import Init.Tactics

/-! The placeholder that stands where a card's proof was. -/

public section

namespace NSEPlaceholder
open Lean

/-- Stands for a proof that is still to be written. Replace it, from `:=` on, with your proof. -/
syntax (name := placeholder) "nse_card_axiom " ident : tactic

/-- What a placeholder rests on when Lean compiles it outside the grader. No proof may use it. -/
axiom «unproved card» (statement : Prop) : statement

/--
The grader's Lean has a tactic of the kind `NSEPlaceholder.declare`, which gives each card an axiom of
its own. Any other Lean goes on to `otherwise`.
-/
private meta def declareOr (name : Syntax) (otherwise : TSyntax `tactic) : MacroM (TSyntax `tactic) :=
  `(tactic| first | $(⟨.node1 .none `NSEPlaceholder.declare name⟩):tactic | $otherwise:tactic)

macro_rules
  | `(tactic| nse_card_axiom $name) =>
    bind `(tactic| exact @«unproved card» _) fun otherwise => bind (declareOr name otherwise) fun it => pure it.raw

/-- `@[to_additive]` passes the tag `@[defeq]` on only if the proof is `rfl`, so that is tried first. -/
macro_rules
  | `($modifiers:declModifiers theorem $id:declId $signature:declSig := by nse_card_axiom $name) =>
    let inner (stx : Syntax) := (stx.getArg 1).getArg 0
    match (inner (inner (inner modifiers))).getId with -- The name of the first attribute.
    | `defeq =>
      bind `(tactic| first | exact rfl | exact @«unproved card» _) fun otherwise =>
      bind (declareOr name otherwise) fun proof =>
      `($modifiers:declModifiers theorem $id:declId $signature:declSig := by $proof:tactic)
    | _ => Macro.throwUnsupported

end NSEPlaceholder
