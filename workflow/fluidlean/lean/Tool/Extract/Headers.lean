import Tool.Extract.Comments

/-! What can be read from a file without loading its imports. -/

namespace Tool
open Lean

structure Sources where
  sources : Array String
  deriving FromJson

/-- For each source, the modules that it imports, or why its header does not parse. -/
def headers (request : Sources) : IO Json :=
  toJson <$> request.sources.mapM fun source => do
    match ← parseHeader (input source) with
    | .error problem => return Json.mkObj [("problem", toJson problem)]
    | .ok header =>
      return Json.mkObj [("imports", toJson (header.imports.map (toString ·.module)).toList.eraseDups)]

/-- For each source, its dotted identifiers outside comments and strings, by Lean's lexer. -/
def identifiers (request : Sources) : IO Json := do
  let context : Parser.ParserModuleContext := { env := ← mkEmptyEnvironment, options := {} }
  return toJson <| request.sources.map fun source => Id.run do
    let file := input source
    let mut pos := 0
    let mut found := #[]
    while pos < source.utf8ByteSize do
      pos := (advance Parser.whitespace file context pos).getD pos
      let lexer := if charAt source pos == '/' && charAt source (pos + 1) == '-'
        then Parser.andthenFn (Parser.tokenFn []) (Parser.finishCommentBlock false 1) else Parser.tokenFn []
      let state := lexer.run file context (Parser.getTokenTable context.env)
        ((Parser.mkParserState source).setPos ⟨pos⟩)
      if state.hasError then
        pos := pos + (charAt source pos).utf8Size
      else
        let name := state.stxStack.back.getId
        if name.getNumParts > 1 then found := found.push (toString name)
        pos := state.pos.byteIdx
    return found

end Tool
