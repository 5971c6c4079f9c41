module

public import Lean.Environment
import all Lean.Environment
import Lean.ScopedEnvExtension
import Grader.Common.Version
import Grader.Share.Graph

/-!
Adds modules to an environment that is already imported, so that what many modules share is loaded once.
It follows `importModulesCore` and `finalizeImport` for a file that is no `module`, and gives up wherever
the result could differ from theirs. The judge does not use the result: it adds the constants itself.
-/

namespace Tool.Extend
open Lean

public inductive Outcome
  | extended (env : Environment)
  /-- The base does not do. One that went on to load `more` would; if that is empty, none that starts as it does. -/
  | refused (more : Array Name)

with_lean_internals

structure Walk where
  seen : Std.HashSet Name := {}
  /-- How many modules Lean would have loaded, and whether those start with the base's, in its order. -/
  count : Nat := 0
  startsWithBase : Bool := true
  added : Array (Import × Files) := #[]

/-- Visits the modules in the order in which Lean loads them. -/
partial def visit (base : Environment) (entry : Import) : StateRefT Walk IO Unit := do
  if (← get).seen.contains entry.module then return
  modify fun walk => { walk with seen := walk.seen.insert entry.module }
  if let some index := base.getModuleIdx? entry.module then
    base.header.moduleData[index.toNat]!.imports.forM (visit base)
    modify fun walk => { walk with count := walk.count + 1, startsWithBase := walk.startsWithBase && walk.count == index.toNat }
  else
    let files ← Files.read entry.module
    files.data.imports.forM (visit base)
    modify fun walk => { walk with count := walk.count + 1, added := walk.added.push (entry, files) }

def withConstants (base : Kernel.Environment) (added : Array (Import × Files)) : IO Kernel.Environment := do
  let mut (constants, homes) := (base.constants.map₁, base.const2ModIdx)
  for ((entry, files), index) in added.zipIdx base.header.modules.size do
    for info in files.data.constants do
      match constants[info.name]? with
      | none => constants := constants.insert info.name info
      | some other =>
        if subsumesInfo constants info other then constants := constants.insert info.name info
        else unless subsumesInfo constants other info do
          throw <| .userError s!"import {entry.module} failed, environment already contains '{info.name}'"
    for name in files.data.constNames ++ files.code.extraConstNames do homes := homes.insertIfNew name index
  return { base with constants := .fromHashMap constants false, const2ModIdx := homes }

def withModules (header : EnvironmentHeader) (imports : Array Import) (added : Array (Import × Files)) : EnvironmentHeader :=
  let modules := header.modules ++ added.map fun (entry, _) =>
    { entry with importAll := true, isExported := false, irPhases := .all, hasData := true }
  { header with
    imports, modules, importAllModules := modules
    moduleData := header.moduleData ++ added.map (·.2.data), regions := header.regions ++ added.flatMap (·.2.regions)
    moduleName2Idx := (added.zipIdx header.modules.size).foldl (fun all ((entry, _), index) => all.insert entry.module index) header.moduleName2Idx }

abbrev Extension := PersistentEnvExtension EnvExtensionEntry EnvExtensionEntry EnvExtensionState
abbrev Entries := Array (Array EnvExtensionEntry)

/-- The entries of each of `modules`, for each extension that has any. -/
def entriesOf (modules : Array ModuleData) : Std.HashMap Name Entries := Id.run do
  let mut all : Std.HashMap Name Entries := {}
  for (data, index) in modules.zipIdx do
    for (name, entries) in data.entries do
      unless entries.isEmpty do all := all.alter name fun found => (found.getD (.replicate modules.size #[])).set! index entries
  return all

/-- The tables of compiled code have no row for an extension that an imported module registered. -/
unsafe def editEntries (states : Array EnvExtensionState) (edit : Extension → Entries → Entries) : IO (Array EnvExtensionState) :=
  return (← persistentEnvExtensionsRef.get).foldl (init := states) fun states extension =>
    if extension.toEnvExtension.idx ≥ states.size then states else
    extension.toEnvExtension.modifyStateImpl states fun state => { state with importedEntries := edit extension state.importedEntries }

/-- The base's tables of entries, with empty rows for more modules. An extension that gets no entry shares these. -/
structure Padded where
  room : Nat
  data : Array EnvExtensionState
  code : Array EnvExtensionState

initialize padded : IO.Ref (Option Padded) ← IO.mkRef none

unsafe def paddedFor (base : Kernel.Environment) (count : Nat) : IO Padded := do
  if let some found := (← padded.get).filter (count ≤ ·.room) then return found
  let room := 2 * count + 256
  let pad (states : Array EnvExtensionState) := editEntries states fun _ entries => entries ++ .replicate room #[]
  let made ← Runtime.markMultiThreaded { room, data := ← pad base.extensions, code := ← pad base.irBaseExts : Padded }
  padded.set made
  return made

abbrev Scoped := ScopedEnvExtension EnvExtensionEntry EnvExtensionEntry EnvExtensionState
abbrev Stack := ScopedEnvExtension.StateStack EnvExtensionEntry EnvExtensionEntry EnvExtensionState

/-- A scoped extension's state is a fold over its entries, so it goes on from the base's: simp lemmas, instances, syntax. -/
unsafe def continued (extension : Scoped) (old : Stack) (entries : Entries) : ImportM Stack := do
  let some top := old.stateStack.head? | throw <| .userError s!"{extension.descr.name} has no state"
  let new ← ScopedEnvExtension.addImportedFn { extension.descr with mkInitial := pure top.state } (unsafeCast entries)
  return { new with scopedEntries := new.scopedEntries.map.fold (fun all ns some => some.foldl (·.insert ns ·) all) old.scopedEntries }

/-- Any other extension that gets an entry reads all of its entries again. -/
unsafe def withStates (env : Environment) (new : Std.HashMap Name Entries) : IO Environment := do
  let scopedOnes := Std.HashMap.ofList ((← scopedEnvExtensionsRef.get).map fun each => (each.ext.name, each)).toList
  (← persistentEnvExtensionsRef.get).foldlM (init := env) fun env extension => do
    let some entries := new[extension.name]? | return env
    let old := extension.toEnvExtension.getState (asyncMode := .sync) env
    let state ← match scopedOnes[extension.name]? with
      | some each => unsafeCast <$> continued each (unsafeCast old.state) entries { env, opts := {} }
      | none => extension.addImportedFn old.importedEntries { env, opts := {} }
    return extension.toEnvExtension.setState (asyncMode := .sync) env { old with state }

unsafe def build (base : Environment) (imports : Array Import) (added : Array (Import × Files)) : IO Environment := withImporting do
  let (old, count) := (base.base.private, base.header.modules.size)
  let (tables, new) := (← paddedFor old added.size, entriesOf (added.map (·.2.data)))
  let extended (states : Array EnvExtensionState) (new : Std.HashMap Name Entries) :=
    editEntries states fun extension entries => new[extension.name]?.elim entries (entries.extract 0 count ++ ·)
  -- The extensions that import nothing hold caches, and start empty.
  let extensions := (← persistentEnvExtensionsRef.get).foldl (init := ← mkInitialExtensionStates) fun states extension =>
    states.set! extension.toEnvExtension.idx tables.data[extension.toEnvExtension.idx]!
  let kernel := { ← withConstants old added with
    header := withModules old.header imports added, extensions := ← extended extensions new
    irBaseExts := ← extended tables.code (entriesOf (added.map (·.2.code))) }
  let «public» := { base.base.public with header := { kernel.header with regions := #[] }, const2ModIdx := kernel.const2ModIdx }
  let env ← withStates { base := { «private» := kernel, «public» }, importRealizationCtx? := none } new
  -- Once, here. Otherwise each child would walk the tables when it starts its first task.
  Runtime.markMultiThreaded { env with importRealizationCtx? := some { env := unsafeCast env, opts := {}, realizeMapRef := ← IO.mkRef {} } }

/-- The environment that `imports` give, if they load all of `base` first and no initializer after it. -/
public def extend (base : Environment) (imports : Array Import) : IO Outcome := do
  let (_, { count, startsWithBase, added, .. }) ← (imports.forM (visit base)).run {}
  unless startsWithBase && count == base.header.modules.size + added.size do return .refused #[]
  let needed := added.popWhile (!·.2.hasInitializer)
  if needed.isEmpty then .extended <$> unsafe build base imports added else return .refused (needed.map (·.1.module))

else

public def extend (_ : Environment) (_ : Array Import) : IO Outcome := return .refused #[]

end Tool.Extend
