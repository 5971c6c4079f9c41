import Grader.Judge.Replay

/-!
Rule 3: what a constant rests on, found by walking the constants themselves. `collectAxioms` reads a
table from the .olean, which no kernel checks.
-/

namespace Tool.Walk
open Lean

structure Context where
  find : Name → Option ConstantInfo
  /-- Where the walk stops, what it reports there. -/
  leaves : ConstantInfo → Option (Array Name)

abbrev M := ReaderT Context (StateRefT (Std.HashMap Name NameSet) IO)

/-- An inductive block is one node, so that the graph has no cycles. -/
private def successors (find : Name → Option ConstantInfo) : ConstantInfo → Array Name
  | .ctorInfo value => #[value.induct]
  | .recInfo value => value.all.toArray
  | .inductInfo value =>
    let members := (Replay.blockOf find value).flatMap fun (type, constructors) => type :: constructors
    (members.toArray.flatMap Replay.usedBy).filter (!value.all.contains ·)
  | info => Replay.usedBy info

mutual

/-- The leaves below a constant, whether or not it is one itself. -/
partial def below (info : ConstantInfo) : M NameSet := do
  (successors (← read).find info).foldlM (init := {}) fun found name => do
    let more ← reach name
    return if found.isEmpty then more else more.foldl (·.insert ·) found

partial def reach (name : Name) : M NameSet := do
  if let some found := (← get)[name]? then return found
  let some info := (← read).find name | return NameSet.empty.insert name
  let found ← match (← read).leaves info with
    | some names => pure (names.foldl (·.insert ·) {})
    | none => if info.isUnsafe || info.isPartial then pure (NameSet.empty.insert name) else below info
  modify (·.insert name found)
  return found

end

def run (context : Context) (action : M α) : IO α := (action.run context).run' {}

/-- The axioms beyond the allowed ones under each constant of some modules, walked once for a build. -/
structure Table where
  modules : Array String := #[]
  tainted : Array (String × Array Name) := #[]
  deriving FromJson, ToJson

structure TableRequest where
  imports : Array Name
  axioms : Array Name
  deriving FromJson

def table (request : TableRequest) : IO Json := do
  let env ← importModules (request.imports.map ({ module := · })) {}
  let leaves (info : ConstantInfo) :=
    if info matches .axiomInfo _ then some (#[info.name].filter (!request.axioms.contains ·)) else none
  run { find := env.toKernelEnv.find?, leaves } do
    let mut tainted := #[]
    for data in env.header.moduleData do
      for info in data.constants do
        -- The kernel lets no proof refer to these.
        unless info.isUnsafe || info.isPartial do
          let found ← reach info.name
          unless found.isEmpty do tainted := tainted.push (toString info.name, found.toArray)
    return toJson { modules := env.header.moduleNames.map toString, tainted : Table }

end Tool.Walk
