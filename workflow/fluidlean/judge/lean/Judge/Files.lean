module

public import Lean.Environment

/-! Reads the compiled files of a module that the build made: a stub, or one of its imports. -/

public section

namespace Tool
open Lean

structure Files where
  stamp : IO.FS.SystemTime × UInt64
  /-- With the private part, if the module has one. -/
  data : ModuleData
  code : ModuleData
  regions : Array CompactedRegion

/-- They stay mapped, since a file cannot be mapped twice at its address. -/
initialize Files.mapped : IO.Ref (Std.HashMap Name Files) ← IO.mkRef {}

def Files.read (module : Name) : IO Files := do
  let path ← findOLean module
  let stamp := (fun found => (found.modified, found.byteSize)) (← path.metadata)
  if let some files := (← Files.mapped.get)[module]?.filter (·.stamp == stamp) then return files
  let existing (paths : Array System.FilePath) := do readModuleDataParts (← paths.filterM (·.pathExists))
  let parts ← existing #[path, path.addExtension "server", path.addExtension "private"]
  let codeParts ← existing #[path.withExtension "ir.sig", path.withExtension "ir"]
  let some (data, _) := parts.back? | throw <| .userError s!"{path} is missing"
  let files := { stamp, data, code := codeParts.back?.elim data (·.1), regions := (parts ++ codeParts).map (·.2) }
  Files.mapped.modify (·.insert module files)
  return files

def readStub (module : Name) : IO ModuleData := return (← Files.read module).data

end Tool
