module

public import Judge.Files
public import Lean.Data.Json

/-! What Python needs to know of the outside modules, to choose the imports that are shared. -/

public section

namespace Tool
open Lean

/-- An initializer changes the process, and with it every other environment there. -/
def Files.hasInitializer (files : Files) : Bool :=
  (files.data.entries ++ files.code.entries).any fun (name, entries) => name == `Lean.regularInitAttr && !entries.isEmpty

private partial def place (module : Name) : StateRefT (NameMap Nat × Array Json) IO Nat := do
  if let some index := (← get).1.find? module then return index
  let files ← Files.read module
  let row := toJson [toJson module, toJson (← files.data.imports.mapM (place ·.module)), toJson files.hasInitializer]
  modifyGet fun (places, rows) => (rows.size, places.insert module rows.size, rows.push row)

/-- A row for each of `modules` and all below: its name, the earlier rows that it imports, and whether it has an initializer. -/
def importGraph (modules : Array Name) : IO (Array Json) :=
  return (← (modules.mapM place).run ({}, #[])).2.2

end Tool
