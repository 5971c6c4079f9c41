module

public import Lean.Environment
public import Lean.Data.Json

/-! The compiled files that a fork server reads besides its own imports. -/

public section

namespace Tool
open Lean

/-- A module's files. They stay mapped, since a file cannot be mapped twice at its address. -/
structure Files where
  stamp : IO.FS.SystemTime × UInt64
  data : ModuleData
  code : ModuleData
  regions : Array CompactedRegion

private initialize mapped : IO.Ref (Std.HashMap Name Files) ← IO.mkRef {}

/-- How many files have been mapped in this way. -/
initialize Files.count : IO.Ref Nat ← IO.mkRef 0

def Files.read (module : Name) : IO Files := do
  let path ← findOLean module
  let stamp := (fun found => (found.modified, found.byteSize)) (← path.metadata)
  if let some files := (← mapped.get)[module]?.filter (·.stamp == stamp) then return files
  let existing (paths : Array System.FilePath) := do readModuleDataParts (← paths.filterM (·.pathExists))
  let parts ← existing #[path, path.addExtension "server", path.addExtension "private"]
  let codeParts ← existing #[path.withExtension "ir.sig", path.withExtension "ir"]
  let some (data, _) := parts.back? | throw <| .userError s!"{path} is missing"
  let files := { stamp, data, code := codeParts.back?.elim data (·.1), regions := (parts ++ codeParts).map (·.2) }
  mapped.modify (·.insert module files)
  Files.count.modify (· + files.regions.size)
  return files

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
