import Grader.Common.Cards

/-! What a failed command tells the agent. -/

namespace Tool
open Lean Elab

def errorAt (file : Input) (pos : Nat) (text : String) : Wire.Message :=
  { line := lineAt file pos, column := columnAt file pos, severity := "error", text }

/-- Errors first, and more of them than a verdict shows. -/
def showMessages (messages : Array Message) : IO (Array Wire.Message) := do
  let (errors, others) := messages.partition (·.severity matches .error)
  ((errors ++ others.filter (!·.data.hasTag (· == `hasSorry))).extract 0 64).mapM fun message => return {
    line := message.pos.line, column := message.pos.column, text := clip (← message.data.toString)
    severity := match message.severity with | .error => "error" | .warning => "warning" | .information => "info" }

/-- A gap in a sketch. It earns nothing, and is harmless to run. -/
def isGap (stx : Syntax) : Bool :=
  [``Parser.Term.sorry, ``Parser.Tactic.tacticSorry, ``Parser.Tactic.tacticAdmit].contains stx.getKind

/-- Makes each gap say its goal. -/
def showingGoals (stx : Syntax) : Syntax :=
  stx.rewriteBottomUp fun node => if !isGap node then node else Unhygienic.run <| withRef node do
    let shown ← `(tactic| focus (trace_state; sorry))
    if node.isOfKind ``Parser.Term.sorry then `(by $shown:tactic) else pure shown.raw

end Tool
