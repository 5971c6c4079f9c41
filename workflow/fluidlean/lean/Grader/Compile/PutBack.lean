import Grader.Common.Cards

/-! What stands in for a command that failed, so that it costs only its own cards. -/

namespace Tool
open Lean Elab

/-- Runs a command given as text, and returns the state after it if it succeeds. -/
def runText (state : Command.State) (text : String) : IO (Option Command.State) := do
  let file := input text
  let parsed := parse file state 0
  if parsed.error?.isSome then return none
  let after ← start file state parsed.stx
  return if (← finish after).isEmpty then some after else none

/-- The command `stx`, with placeholders for the proofs of `cards`. -/
def withPlaceholders (file : Input) (stx : Syntax) (cards : Array (CardSyntax × Wire.PristineCard)) : String :=
  let edits := cards.map fun (card, pristine) => {
    start := stopOf card.signature, stop := max (stopOf card.signature) (stopOf card.proof)
    text := " " ++ placeholderText pristine.axiom_name : Edit }
  "".pushn ' ' (columnAt file (startOf stx)) ++ applyEdits file.fileMap.source (startOf stx) (stopOf stx) edits

end Tool
