import Grader.Common.Protocol

/-!
Rule 4: sends a submission's constants through the kernel. Unlike `Environment.replay`, a constant that
is rejected costs only what uses it. Constructors and recursors are the kernel's own, never the file's.
-/

namespace Tool.Replay
open Lean

structure Context where
  submitted : Std.HashMap Name ConstantInfo
  /-- The constants that ran away in earlier attempts. -/
  runaways : Array String

structure State where
  env : Kernel.Environment
  visited : NameSet := {}
  /-- The kernel's objections. A rejected theorem stays as an axiom if its statement is sound. -/
  rejected : NameMap String := {}

abbrev M := ReaderT Context (StateRefT State IO)

def usedBy (info : ConstantInfo) : Array Name :=
  info.type.getUsedConstants ++ ((info.value? true).map (·.getUsedConstants)).getD #[]

/-- The constants that cannot be declared without this one. -/
def declaredWith : ConstantInfo → Array Name
  | .inductInfo value => (value.all ++ value.ctors).toArray
  | .ctorInfo value => #[value.induct]
  | .recInfo value => value.all.toArray
  | _ => #[]

/-- The types and constructors that are declared together with `value`. -/
def blockOf (find : Name → Option ConstantInfo) (value : InductiveVal) : List (ConstantInfo × List ConstantInfo) :=
  value.all.filterMap fun name => do
    let .inductInfo type ← find name | none
    return (.inductInfo type, type.ctors.filterMap find)

/-- The watchdog limits time and memory, so the kernel's own limits are lifted. -/
def kernelOptions : Options := (({} : Options).set `maxHeartbeats (0 : Nat)).set `maxRecDepth (100000 : Nat)

private def add (declaration : Declaration) : M (Option String) := do
  match (← get).env.addDecl kernelOptions declaration with
  | .ok env => modify ({ · with env }); return none
  | .error exception => return clip (← (exception.toMessageData {}).toString)

private partial def replay (name : Name) : M Unit := do
  let context ← read
  let some info := context.submitted[name]? | return
  if (← get).visited.contains name || info.isUnsafe || info.isPartial then return
  modify fun s => { s with visited := s.visited.insert name }
  let declaration ← match info with
    | .thmInfo value => pure (Declaration.thmDecl value)
    | .defnInfo value => pure (.defnDecl value)
    | .axiomInfo value => pure (.axiomDecl value)
    | .opaqueInfo value => pure (.opaqueDecl value)
    | .ctorInfo value => return ← replay value.induct
    | .recInfo value => return ← value.all.forM replay
    | .quotInfo _ => return
    | .inductInfo value =>
      let block := blockOf (context.submitted[·]?) value
      modify fun s => { s with visited := value.all.foldl (·.insert ·) s.visited }
      for (type, constructors) in block do
        for member in type :: constructors do (usedBy member).forM replay
      let types := block.map fun (type, constructors) =>
        { name := type.name, type := type.type, ctors := constructors.map fun c => { name := c.name, type := c.type } }
      pure (.inductDecl value.levelParams value.numParams types false)
  (usedBy info).forM replay
  step "check" (toString name)
  let objection? ← if context.runaways.contains (toString name) then pure (some "") else add declaration
  let some objection := objection? | return
  modify fun s => { s with rejected := s.rejected.insert name objection }
  if info matches .thmInfo _ then
    discard <| add (.axiomDecl { info.toConstantVal with isUnsafe := false })

/--
Replays `constants` on top of `env`. A name that an import already has keeps the import's meaning: Lean
may prove one equation lemma in several modules.
-/
def run (env : Kernel.Environment) (constants : Array ConstantInfo) (runaways : Array String) : IO State := do
  let fresh := constants.filter (env.find? ·.name |>.isNone)
  let submitted := fresh.foldl (fun all info => all.insert info.name info) {}
  let (_, state) ← ((fresh.forM (replay ·.name)).run { submitted, runaways }).run { env }
  return state

end Tool.Replay
