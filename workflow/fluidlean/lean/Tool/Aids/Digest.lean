import Grader.Compile.Compile
import Grader.Share.Restore

/-! Hashes an environment part by part, so that two ways of making it can be compared. -/

namespace Tool
open Lean Meta

/-- Lean's own. One that an imported module registers has no entries of compiled code, and asking for them panics. -/
initialize builtinExtensions : Array Name ← (·.map (·.name)) <$> persistentEnvExtensionsRef.get

private def entryCounts (extension : PersistentEnvExtension EnvExtensionEntry EnvExtensionEntry EnvExtensionState)
    (env : Environment) : Array (Nat × Nat) :=
  let hasCode := builtinExtensions.contains extension.name
  (Array.range env.header.modules.size).map fun index =>
    ((extension.getModuleEntries env index).size, if hasCode then (extension.getModuleIREntries env index).size else 0)

/-- A sum stands for a set. -/
private def set [Hashable α] (members : List α) : UInt64 := (members.map hash).sum

private def elaborators (env : Environment) (table : KeyedDeclsAttribute γ) : UInt64 :=
  (table.ext.getState env).table.fold (init := 0) fun sum kind entries => sum + hash (kind, entries.map (·.declName))

/-- Where order matters to Lean, it matters here. -/
private def digest (env : Environment) : IO (Array (String × String)) := do
  let simp := simpExtension.getState env
  let parts := #[
    ("modules", hash (env.header.modules.map fun each => (each.module, each.importAll, each.isExported, each.hasData))),
    ("constants", env.constants.fold (init := 0) fun sum name info =>
      sum + hash (name, info.type, info.value? true, info.levelParams, info.isTheorem, (env.getModuleIdxFor? name).map (·.toNat))),
    ("entries", hash ((← persistentEnvExtensionsRef.get).map fun each => (each.name, entryCounts each env))),
    ("scoped", hash ((← scopedEnvExtensionsRef.get).map fun each =>
      set ((each.ext.getState (asyncMode := .sync) env).scopedEntries.map.toList.map fun (ns, entries) => (ns, entries.size)))),
    ("instances", hash ((instanceExtension.getState env).discrTree.values.map fun each => (each.globalName?, each.priority))),
    ("simp", hash ((simp.pre.values ++ simp.post.values).map fun each => (each.origin.key, each.priority), set simp.toUnfold.toList)),
    ("namespaces", set env.getNamespaces.toList),
    ("tokens", hash (Parser.getTokenTable env).values),
    ("elaborators", hash (elaborators env Elab.macroAttribute, elaborators env Elab.Tactic.tacticElabAttribute, elaborators env Elab.Term.termElabAttribute)),
    ("attributes", set (getAttributeNames env))]
  return parts.map fun (name, digest) => (name, toString digest)

/-- Also of the judge's view of the same imports. -/
def digestImports (env : Environment) (imported : Imported) (_ : Json) : IO (Array (String × String)) := do
  let judged := imported.kernel.constants.fold (init := (0 : UInt64)) fun sum name info => sum + hash (name, info.type, imported.moduleOf? name)
  return (← digest env).push ("judge", toString judged)

/-- The state at the stub's end, with or without `Restore`, and the heartbeats that it took to get there. -/
def digestStub (states : Compile.StubStates) (restore : Bool) : IO (Array (String × String) × Nat) := do
  let run := { states with snapshots := #[] }.advance states.stub_context.stub.utf8ByteSize
  let before ← IO.getNumHeartbeats
  let some (last, report) := (← if restore then Restore.during states.stub_context run else run).snapshots.back?
    | throw <| .userError "the stub has not been run"
  let (spent, env) := ((← IO.getNumHeartbeats) - before, last.state.env.setExporting false)
  let own ← (localConstants env).mapM fun info => return (info.name, isProtected env info.name, ← findSimpleDocString? env info.name)
  return ((← digest env) ++ #[("declarations", toString (set own.toList)), ("report", (toJson report).compress)], spent)

end Tool
