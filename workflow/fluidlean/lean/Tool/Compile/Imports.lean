import Tool.Common.Headers

/-! Rule 1 for a header: the original imports stay, and only what is already visible or public is added. -/

namespace Tool
open Lean

structure ImportRule where
  isModule : Bool
  /-- The original imports, as `importText` writes them. -/
  required : Array String
  /-- The corpus modules that the original imports, directly or not. -/
  closure : Array Name
  /-- The modules outside the corpus that the original and its closure import. -/
  external : Array Name
  /-- The root names under which any module may be imported. -/
  roots : Array Name
  deriving FromJson

private partial def reach (module : Name) : StateT NameSet IO Unit := do
  unless (← get).contains module do
    modify (·.insert module)
    for entry in (← readModuleData (← findOLean module)).1.imports do reach entry.module

private def isBuilt (module : Name) : IO Bool :=
  try (← findOLean module).pathExists catch _ => pure false

/-- What is wrong with `header`, if anything. -/
def ImportRule.violation? (rule : ImportRule) (header : Header) : IO (Option String) := do
  if header.isModule != rule.isModule then
    return some s!"the keyword `module` was {if rule.isModule then "removed" else "added"}"
  let written := header.imports.map (importText header)
  if let some line := rule.required.find? (!written.contains ·) then
    return some s!"`{line}` was removed"
  let mut outside := #[]
  for entry in header.imports do
    let module := entry.module
    unless module == placeholderModule || rule.closure.contains module || rule.external.contains module do
      if !rule.roots.contains module.getRoot then outside := outside.push module
      else unless ← isBuilt module do return some s!"there is no module `{module}` to import"
  if outside.isEmpty then return none
  let (_, visible) ← (rule.external.forM reach).run {}
  return (outside.find? (!visible.contains ·)).map fun module =>
    s!"`{module}` may not be imported: this module does not already depend on it"

end Tool
