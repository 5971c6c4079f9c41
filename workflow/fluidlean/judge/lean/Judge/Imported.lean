import Judge.Files
import Judge.Walk

/-! The imports under a stub. They are loaded before any submission exists. -/

namespace Tool
open Lean

/-- Adds or replaces a constant with no check, as an import does. -/
@[extern "lean_environment_add"] opaque addUnchecked (env : Kernel.Environment) (info : ConstantInfo) : Kernel.Environment

/-- Whether either may stand for the other. Lean may prove one equation lemma in several modules. -/
def interchangeable : ConstantInfo → ConstantInfo → Bool
  | .thmInfo a, .thmInfo b => a.toConstantVal == b.toConstantVal
  | .defnInfo a, .defnInfo b => a == b
  | .opaqueInfo a, .opaqueInfo b => a == b
  | .axiomInfo a, .axiomInfo b => a == b
  | .ctorInfo a, .ctorInfo b => a == b
  | .recInfo a, .recInfo b => a == b
  | .inductInfo a, .inductInfo b => (a.toConstantVal, a.numParams, a.all, a.ctors) == (b.toConstantVal, b.numParams, b.all, b.ctors)
  | _, _ => false

/-- What Lean has imported, and the modules that were added to it here. No other code can make one. -/
structure Imported where
  private mk ::
  private base : Environment
  /-- The modules that the table has walked, and the axioms that it found under each constant. -/
  private walked : Std.HashSet Name
  private tainted : Std.HashMap String (Array Name)
  kernel : Kernel.Environment
  private added : NameSet := {}
  /-- The module of each added constant. -/
  private homes : PersistentHashMap Name Name := {}

/-- `base` comes from Lean's `importModules`, or from `Bundle.load?`. Without a table, the judge walks the dependencies too. -/
def Imported.of (base : Environment) (path : Option String) : IO Imported := do
  let table : Walk.Table ← match path with
    | none => pure { modules := #[], tainted := #[] }
    | some path => IO.ofExcept (Json.parse (← IO.FS.readFile path) >>= fromJson?)
  return { base, kernel := base.toKernelEnv, walked := .ofArray (table.modules.map (·.toName)), tainted := .ofList table.tainted.toList }

def Imported.has (imported : Imported) (module : Name) : Bool :=
  (imported.base.getModuleIdx? module).isSome || imported.added.contains module

private def Imported.addConstant (module : Name) (imported : Imported) (info : ConstantInfo) : IO Imported := do
  let some other := imported.kernel.find? info.name
    | return { imported with kernel := addUnchecked imported.kernel info, homes := imported.homes.insert info.name module }
  if interchangeable other info then return imported
  throw <| .userError s!"import {module} failed, environment already contains '{info.name}'"

/-- With the module and all that it imports. Many modules can so share one `base`. -/
partial def Imported.add (imported : Imported) (module : Name) : IO Imported := do
  if imported.has module then return imported
  let data ← readStub module
  let below ← data.imports.foldlM (·.add ·.module) imported
  data.constants.foldlM (Imported.addConstant module) { below with added := below.added.insert module }

def Imported.moduleOf? (imported : Imported) (name : Name) : Option Name := do
  if (imported.base.toKernelEnv.find? name).isNone then imported.homes.find? name else
  return (← imported.base.header.modules[(← imported.base.getModuleIdxFor? name).toNat]?).module

/-- The forbidden axioms under a constant, if the table covers it. -/
def Imported.fromTable? (imported : Imported) (name : Name) : Option (Array Name) := do
  guard (imported.walked.contains (← imported.moduleOf? name))
  return imported.tainted.getD (toString name) #[]

end Tool
