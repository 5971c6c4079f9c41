import Lean.Parser.Module
import Lean.Data.Json.Printer

/-!
`lean --run ImportSpans.lean SOURCE_ROOT MODULE...` prints one JSON object, with an entry for every
module that the given ones reach: its imports, each with the byte offset of its name in the file.
-/

open Lean

partial def identifiers : Syntax → Array Syntax
  | .node _ _ parts => parts.flatMap identifiers
  | part => if part.isIdent then #[part] else #[]

def main (arguments : List String) : IO Unit := do
  let root :: start := arguments | throw (IO.userError "expected a folder and module names")
  let mut pending := start.toArray.map String.toName
  let mut seen : NameSet := {}
  let mut entries := []
  while !pending.isEmpty do
    let name := pending.back!
    pending := pending.pop
    if seen.contains name then continue
    seen := seen.insert name
    let path := name.components.foldl (· / ·.toString) (System.FilePath.mk root) |>.addExtension "lean"
    let (header, _, _) ← Parser.parseHeader (Parser.mkInputContext (← IO.FS.readFile path) path.toString)
    let imports := identifiers header
    pending := pending ++ imports.map (·.getId)
    let spans := imports.map fun i => Json.arr #[i.getId.toString, i.getPos?.get!.byteIdx]
    entries := (name.toString, Json.arr spans) :: entries
  IO.println (Json.mkObj entries).compress
