import Judge.Rename
import Judge.Walk

/-! The pristine environment: the imports and a module's stub, as the build compiled them. -/

namespace Tool
open Lean

/-- What a fork server loads before any submission exists. -/
structure Imported where
  env : Environment
  modules : Array Name
  /-- For each module, whether the table has walked it, and the axioms that it found under each constant. -/
  walked : Array Bool
  tainted : Std.HashMap String (Array Name)

/-- Without a table, the judge walks the dependencies too. -/
def Imported.of (env : Environment) (path : Option String) : IO Imported := do
  let table : Walk.Table ← match path with
    | none => pure { modules := #[], tainted := #[] }
    | some path => IO.ofExcept (Json.parse (← IO.FS.readFile path) >>= fromJson?)
  let (modules, walked) := (env.header.moduleNames, Std.HashSet.ofArray table.modules)
  return { env, modules, walked := modules.map (walked.contains <| toString ·), tainted := .ofList table.tainted.toList }

private def Imported.index? (imported : Imported) (name : Name) : Option Nat := do
  guard (imported.env.toKernelEnv.find? name).isSome
  (imported.env.getModuleIdxFor? name).map (·.toNat)

def Imported.moduleOf? (imported : Imported) (name : Name) : Option Name :=
  (imported.index? name).bind (imported.modules[·]?)

/-- The forbidden axioms under a constant, if the table covers it. -/
def Imported.fromTable? (imported : Imported) (name : Name) : Option (Array Name) := do
  guard imported.walked[← imported.index? name]!
  return imported.tainted.getD (toString name) #[]

/-- A module's .olean, with the private part if it has one. -/
def readStub (module : Name) : IO ModuleData := do
  let path ← findOLean module
  let parts ← #[path, path.addExtension "server", path.addExtension "private"].filterM (·.pathExists)
  let some (data, _) := (← readModuleDataParts parts).back? | throw <| .userError s!"{path} is missing"
  return data

def byName (constants : Array ConstantInfo) : Std.HashMap Name ConstantInfo :=
  constants.foldl (fun all info => all.insert info.name info) {}

/-- Adds or replaces a constant with no check, as an import does. -/
@[extern "lean_environment_add"] opaque addUnchecked (env : Kernel.Environment) (info : ConstantInfo) : Kernel.Environment

/-- Whether either may stand for the other. Lean may prove one equation lemma in several modules. -/
private def interchangeable : ConstantInfo → ConstantInfo → Bool
  | .thmInfo a, .thmInfo b => a.toConstantVal == b.toConstantVal
  | .defnInfo a, .defnInfo b => a == b
  | .opaqueInfo a, .opaqueInfo b => a == b
  | .axiomInfo a, .axiomInfo b => a == b
  | .ctorInfo a, .ctorInfo b => a == b
  | .recInfo a, .recInfo b => a == b
  | .inductInfo a, .inductInfo b => (a.toConstantVal, a.numParams, a.all, a.ctors) == (b.toConstantVal, b.numParams, b.all, b.ctors)
  | _, _ => false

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
  if let some absent := data.imports.find? (imported.env.getModuleIdx? ·.module |>.isNone) then
    throw <| .userError s!"{module} needs {absent.module}, which is not loaded"
  let imports := imported.env.toKernelEnv
  let constants := apart imports.find? data.constants
  return { env := (constants.filter (imports.find? ·.name |>.isNone)).foldl addUnchecked imports
           stub := .ofList ((data.constants.map (·.name)).zip constants).toList }

end Tool
