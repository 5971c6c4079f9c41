import Grader.Common.Cards

/-! Where comments are. The syntax tree keeps them as plain text between tokens. -/

namespace Tool
open Lean

/-- The comments from `pos` to the next token. -/
partial def commentsFrom (file : Input) (context : Parser.ParserModuleContext) (pos : Nat)
    (found : Array (Nat × Nat) := #[]) : Array (Nat × Nat) :=
  let text := file.fileMap.source
  let comment (parser : Parser.ParserFn) :=
    match advance parser file context (pos + 2) with
    | some stop => commentsFrom file context stop (found.push (pos, stop))
    | none => found
  if pos ≥ text.utf8ByteSize then found else
  match charAt text pos, charAt text (pos + 1), charAt text (pos + 2) with
  | '-', '-', _ => comment (Parser.takeUntilFn (· == '\n'))
  | '/', '-', next => if next == '-' || next == '!' then found else comment (Parser.finishCommentBlock false 1)
  | c, _, _ => if c.isWhitespace then commentsFrom file context (pos + 1) found else found

/-- The docstrings of `stx` and the comments after each of its tokens. -/
partial def commentsIn (file : Input) (context : Parser.ParserModuleContext) (stx : Syntax)
    (found : Array (Nat × Nat) := #[]) : Array (Nat × Nat) :=
  if isDoc stx then commentsFrom file context (stopOf stx) (found.push (startOf stx, stopOf stx))
  else if stx.isOfKind choiceKind then commentsIn file context stx[0] found
  else if stx.isAtom || stx.isIdent then
    if startOf stx < stopOf stx then commentsFrom file context (stopOf stx) found else found
  else stx.getArgs.foldl (fun found child => commentsIn file context child found) found

/--
Where a proof ends, with the comments that belong to it: those on its last line, and those below that
are indented deeper than its theorem.
-/
def proofStop (file : Input) (context : Parser.ParserModuleContext) (card : CardSyntax) : Nat :=
  let last := stopOf card.proof
  let indent := min (columnAt file card.start) (columnAt file (startOf card.keyword))
  let own := (commentsFrom file context last).takeWhile fun (start, _) =>
    lineAt file start == lineAt file last || columnAt file start > indent
  (own.back?.map (·.2)).getD last

end Tool
