import Grader.Common.Cards

/-! The theorems that a proof names. `dsimp` and unused `simp` arguments leave no trace in the term. -/

namespace Tool
open Lean Elab

/-- The constants that the identifiers in each card's proof resolved to, from the command's info trees. -/
def namedConstants (after : Command.State) (cards : Array CardSyntax) : Array (String × Array Name) :=
  let uses := after.infoState.substituteLazy.get.trees.foldl (init := #[]) fun uses tree =>
    tree.foldInfo (init := uses) fun _ info uses => Id.run do
      let .ofTermInfo term := info | uses
      let (.original _ pos .., .const name _) := (term.stx.getHeadInfo, term.expr.getAppFn) | uses
      if term.stx.isIdent && !term.isBinder then uses.push (pos.byteIdx, name) else uses
  cards.map fun card => (toString card.name,
    (uses.foldl (init := ({} : NameSet)) fun names (pos, name) =>
      if startOf card.proof ≤ pos && pos < stopOf card.proof then names.insert name else names).toArray)

end Tool
