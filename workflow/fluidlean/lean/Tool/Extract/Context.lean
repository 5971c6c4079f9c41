import Grader.Common.Cards

/-! A card's context: the commands above it that are still in force. -/

namespace Tool
open Lean Elab Parser.Command

/-- Each command's text, with the depth of the scope that ends it. -/
abbrev ContextStack := Array (Nat × String)

private def shapesContext (stx : Syntax) : Bool :=
  (partsOf stx).back?.any fun part =>
    [``«section», ``«open», ``«variable», ``«universe», ``«include», ``«omit», ``«set_option», ``«notation»,
      ``mixfix].contains part.getKind ||
    (part.find? fun node => node.isOfKind ``Parser.Term.local || node.isOfKind ``Parser.Term.scoped).isSome

/-- The context after the command `stx`, which has no cards and left the state `after`. -/
def ContextStack.after (stack : ContextStack) (text : String) (stx : Syntax) (after : Command.State) :
    ContextStack :=
  let depth := after.scopes.length
  if stx.isOfKind ``«namespace» then
    -- One entry for each component, since `end` may close only some of them.
    let parts := stx[1].getId.components
    stack ++ (parts.mapIdx fun i part => (depth - parts.length + i + 1, s!"namespace {part}")).toArray
  else if shapesContext stx then stack.push (depth, textOf text stx)
  else stack.filter (·.1 ≤ depth)

/-- The context of the cards of `stx`, with the `… in` prefixes of that command. -/
partial def ContextStack.of (stack : ContextStack) (text : String) (stx : Syntax) : Array String :=
  if stx.isOfKind ``«in» then ContextStack.of (stack.push (0, textOf text stx[0] ++ " in")) text stx[2]
  else stack.map (·.2)

end Tool
