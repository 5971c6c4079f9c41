module

public import Judge.Files
import all Lean.Environment
import Grader.Common.Version

/-! A bundle is a copy of many modules in one file. It takes one memory mapping where each of them takes five. -/

namespace Tool.Bundle
open Lean

with_lean_internals

public def write : String × Array Name → IO Nat := fun (path, modules) => do
  let rows : Array (Name × Files) ← modules.mapM fun module => return (module, { (← Files.read module) with regions := #[] })
  saveModuleData path (.mkSimple path) (unsafe unsafeCast rows)
  return rows.size

else

public def write (_ : String × Array Name) : IO Nat := throw <| .userError "this version of Lean cannot load bundles"

with_lean_internals

/-- What `importModulesCore` does for a file that is no `module`, but with the bundles' copies. -/
partial def visit (region : CompactedRegion) (entry : Import) : ImportStateM Unit := do
  if (← get).moduleNameMap.contains entry.module then return
  let { data, code, .. } ← (← Files.mapped.get)[entry.module]?.getDM (Files.read entry.module)
  data.imports.forM (visit region)
  let loaded := { entry with
    importAll := true, isExported := false, irPhases := .all, hasData := true, needsIRTrans := false
    parts := .replicate 3 (data, region), irParts := #[(code, region)] }
  modify fun { moduleNameMap, moduleNames } => ⟨moduleNameMap.insert entry.module loaded, moduleNames.push entry.module⟩

/-- What `importModules` gives. The caller has made sure that the bundles in `folder` are copies of today's files. -/
public def load? (imports : Array Import) (loadExts : Bool) (folder : String) : IO (Option Environment) := do
  let regions ← (← System.FilePath.readDir folder).mapM fun bundle => do
    let (rows, region) ← readModuleData bundle.path
    Files.mapped.modify (·.insertMany (unsafe unsafeCast rows : Array (Name × Files)))
    return region
  regions[0]?.mapM fun region => withImporting do
    finalizeImport (← (imports.forM (visit region)).run).2 imports {} 1024 (leakEnv := true) loadExts

else

public def load? (_ : Array Import) (_ : Bool) (_ : String) : IO (Option Environment) := return none

end Tool.Bundle
