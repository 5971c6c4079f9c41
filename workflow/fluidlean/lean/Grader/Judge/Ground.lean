import Grader.Common.Export
import Grader.Judge.Walk

/-! What both protocols' judges stand on: the imports, which a parent loads before any submission exists. -/

namespace Tool
open Lean

structure Ground where
  imported : Environment
  modules : Array Name
  /-- For each module, whether the table has walked it, and the axioms that it found under each constant. -/
  walked : Array Bool
  tainted : Std.HashMap String (Array Name)

def Ground.of (imported : Environment) (table : Option String) : IO Ground := do
  let table : Walk.Table ← table.elim (pure {}) fun path => do IO.ofExcept (Json.parse (← IO.FS.readFile path) >>= fromJson?)
  let (modules, walked) := (imported.header.moduleNames, Std.HashSet.ofArray table.modules)
  return { imported, modules, walked := modules.map (walked.contains <| toString ·), tainted := .ofList table.tainted.toList }

private def Ground.index? (ground : Ground) (name : Name) : Option Nat := do
  guard (ground.imported.toKernelEnv.find? name).isSome
  (ground.imported.getModuleIdxFor? name).map (·.toNat)

def Ground.moduleOf? (ground : Ground) (name : Name) : Option Name := (ground.index? name).bind (ground.modules[·]?)

/-- Where a walk for axioms ends: at an axiom, which it reports unless it is `allowed`, or at the table. -/
def Ground.leaves (ground : Ground) (allowed : Array Name) (info : ConstantInfo) : Option (Array Name) :=
  let index? := ground.index? info.name
  if info matches .axiomInfo _ then some (#[info.name].filter fun name => !(index?.isSome && allowed.contains name))
  else if index?.any (ground.walked[·]!) then some (ground.tainted.getD (toString info.name) #[])
  else none

/-- The constants in a module's .olean, with the private part if it has one. -/
def pristineConstants (module : Name) : IO (Array ConstantInfo) := do
  let path ← findOLean module
  let parts ← #[path, path.addExtension "server", path.addExtension "private"].filterM (·.pathExists)
  let some (data, _) := (← readModuleDataParts parts).back? | throw <| .userError s!"{path} is missing"
  return data.constants

/-- A submission's constants. It made the bytes, so malformed ones are its crash and not our fault. -/
def submittedConstants (bytes : ByteArray) : IO (Array ConstantInfo) := do
  step "compare" ""
  try Export.read bytes catch error =>
    IO.eprintln error
    IO.Process.forceExit 1

end Tool
