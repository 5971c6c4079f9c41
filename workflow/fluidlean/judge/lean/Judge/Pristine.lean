import Judge.Imported
import Judge.Rename

/-! The pristine environment: the imports and a module's stub, as the build compiled them. -/

namespace Tool
open Lean

def byName (constants : Array ConstantInfo) : Std.HashMap Name ConstantInfo :=
  constants.foldl (fun all info => all.insert info.name info) {}

/-- A submission may import more than the stub does. A name that this takes for something else moves aside. -/
private partial def apart (imports : Walk.Find) (stub : Array ConstantInfo) (moved : NameSet := {}) : Array ConstantInfo :=
  let rename : Renaming := { name := fun name => if moved.contains name then (Name.num `_stub 0).appendCore name else name }
  let renamed := if moved.isEmpty then stub else stub.map rename.constant
  let clashing := renamed.filter fun info => (imports info.name).any (!interchangeable · info)
  if clashing.isEmpty then renamed else apart imports stub (clashing.foldl (·.insert ·.name) moved)

structure Pristine where
  env : Kernel.Environment
  /-- The stub's constants, by the names that the stub gives them. -/
  stub : Std.HashMap Name ConstantInfo

def Imported.withStub (imported : Imported) (module : Name) : IO Pristine := do
  let data ← readStub module
  if let some absent := data.imports.find? (!imported.has ·.module) then
    throw <| .userError s!"{module} needs {absent.module}, which is not loaded"
  let imports := imported.kernel
  let constants := apart imports.find? data.constants
  return { env := (constants.filter (imports.find? ·.name |>.isNone)).foldl addUnchecked imports
           stub := .ofList ((data.constants.map (·.name)).zip constants).toList }

end Tool
