import Grader.Common.Cards

/-!
Where to go on after a parse error. Lean's own recovery resumes inside the broken proof, and a proof
that is cut short may swallow the start of the next command, so this looks for whole lines.
-/

namespace Tool
open Lean Elab

/-- The first token at or after `pos` that is the first of its line. An unclosed comment is plain text. -/
private partial def nextLineStart (file : Input) (context : Parser.ParserModuleContext) (pos : Nat) : Nat :=
  let text := file.fileMap.source
  if pos ≥ text.utf8ByteSize then text.utf8ByteSize else
  let c := charAt text pos
  let next := if c.isWhitespace || c == '-' || c == '/' then
    (advance Parser.whitespace file context pos).getD pos else pos
  if next == pos then nextLineStart file context (pos + c.utf8Size)
  else if lineAt file next > lineAt file pos then next
  else nextLineStart file context next

private def declares (stx : Syntax) : Bool := (stx.find? (·.isOfKind ``Parser.Command.declId)).isSome

/-- Whether a command starts exactly at `pos`. Indented deeper than `indent`, it must be a declaration. -/
def startsCommand (file : Input) (state : Command.State) (indent pos : Nat) : Bool := Id.run do
  -- Where no command opens, `parse` would search the rest of the file for one.
  let context := parserContext state
  let opened := Parser.commandParser.fn.run file context (Parser.getTokenTable context.env)
    ((Parser.mkParserState file.fileMap.source).setPos ⟨pos⟩)
  if pos < file.fileMap.source.utf8ByteSize && (opened.stxStack.isEmpty || opened.stxStack.back.getPos?.isNone) then
    return false
  let parsed := parse file state pos
  return startOf parsed.stx == pos &&
    (declares parsed.stx || (parsed.error?.isNone && columnAt file pos ≤ indent) ||
      parsed.stx.isOfKind ``Parser.Command.eoi || parsed.stx.isOfKind ``Parser.Command.end)

/-- Whether the text at `next` is no command, but is indented as a part of the one at `pos`. -/
def isStray (file : Input) (state : Command.State) (pos next : Nat) : Bool :=
  columnAt file next > columnAt file pos && !startsCommand file state (columnAt file pos) next

/--
Skips the `end` at `pos` if it closes a failed proof that opens with Lean 3's `begin`. Taken as a command,
it would close a section, and change every statement below.
-/
def pastLean3End (file : Input) (state : Command.State) (failed : Syntax) (pos : Nat) : Nat :=
  let opens (card : CardSyntax) := ((tokensOf card.proof).extract 0 3).contains "begin"
  let parsed := parse file state pos
  if tokensOf parsed.stx == #["end"] && (cardsIn .anonymous failed).any opens then parsed.next else pos

/-- The start of the first command after the broken one at `pos`, whose partial syntax is `stx`. -/
partial def resume (file : Input) (state : Command.State) (pos : Nat) (stx : Syntax) : Nat :=
  let name? := (nodesIn (·.isOfKind ``Parser.Command.declId) stx).back?
  search ((name?.map stopOf).getD pos |>.max pos) (stx.isOfKind ``Parser.Command.mutual)
where
  search (after : Nat) (inMutual : Bool) : Nat :=
    let next := nextLineStart file (parserContext state) after
    if next ≥ file.fileMap.source.utf8ByteSize then next
    else if !startsCommand file state (columnAt file pos) next then search next inMutual
    else if !inMutual then next
    else
      let parsed := parse file state next
      if parsed.stx.isOfKind ``Parser.Command.end then parsed.next else search next inMutual

end Tool
