import Tool.Extract.Describe
import Tool.Common.Export
import Tool.Judge.Walk

/-!
Reports the facts for rules 2 to 4 about a compiled submission. It loads constants only, with no
extension and no interpreter, so none of the submission's code can run here.
-/

namespace Tool.Judge
open Lean

structure Request where
  module : Name
  submission : String
  /-- A folder in which the placeholder's module declares nothing. -/
  hollow : String
  /-- The user names of the module's cards. -/
  cards : Array String
  /-- The other pristine constants to compare: definitions and the cards' axioms. -/
  compare : Array String
  /-- The corpus modules that the original imports. -/
  closure : Array Name
  axiomPrefix : Name
  axioms : Array Name
  /-- The file that holds the dependencies' `Walk.Table`. -/
  table : Option String
  check : Bool
  runaways : Array String
  /-- The theorems whose citations are wanted, each with the constants that its proof names. -/
  cites : Array (String × Array Name)
  deriving FromJson

/-- Something that a proof rests on. -/
structure Leaf where
  kind : String
  name : String
  /-- The module of an imported axiom, or the kernel's objection. -/
  note : Option String := none
  deriving ToJson

/-- A submission after replay. -/
structure Replayed where
  imported : Environment
  modules : Array Name
  state : Replay.State

def Replayed.moduleOf? (replayed : Replayed) (name : Name) : Option Name := do
  guard (replayed.imported.toKernelEnv.find? name).isSome
  replayed.modules[(← replayed.imported.getModuleIdxFor? name).toNat]?

def Replayed.isLocal (replayed : Replayed) (name : Name) : Bool :=
  (replayed.imported.toKernelEnv.find? name).isNone && (replayed.state.env.find? name).isSome

/-- The placeholder's module imports half of Lean, which few proofs use. It is left out if it can be. -/
private def importFor (hollow : String) (imports : Array Name) (constants : Array ConstantInfo) : IO Environment := do
  let load := importModules (imports.map ({ module := · })) {}
  let path ← searchPathRef.modifyGet fun path => (path, ⟨hollow⟩ :: path)
  let lean ← load
  searchPathRef.set path
  let own := Std.HashSet.ofArray (constants.map (·.name))
  let base := lean.toKernelEnv
  let lacking (name : Name) := !own.contains name && (base.find? name).isNone
  if constants.any (Replay.usedBy · |>.any lacking) then load else return lean

def replay (imported : Environment) (constants : Array ConstantInfo) (runaways : Array String)
    (check : Bool) : IO Replayed := do
  return { imported, modules := imported.header.moduleNames,
           state := ← Replay.run imported.toKernelEnv constants runaways check }

/-- For each root, the `stops`, the rejected constants and the axioms not `allowed` that it rests on. -/
def restsOn (replayed : Replayed) (table : Option String) (allowed : Name → Bool) (stops : NameSet)
    (roots : Array Name) : IO (Array (Array Leaf)) := do
  let table : Walk.Table ← match table with
    | some path => IO.ofExcept (Json.parse (← IO.FS.readFile path) >>= fromJson?)
    | none => pure {}
  let walked := Std.HashSet.ofArray table.modules
  let covered := replayed.modules.map (walked.contains <| toString ·)
  let tainted := Std.HashMap.ofList table.tainted.toList
  let rejected := replayed.state.rejected
  let leaves (info : ConstantInfo) : Option (Array Name) :=
    let name := info.name
    if stops.contains name || rejected.contains name then some #[name]
    else if info matches .axiomInfo _ then some (#[name].filter (!allowed ·))
    else if !replayed.isLocal name && (replayed.imported.getModuleIdxFor? name).any (covered[·.toNat]!) then
      some (tainted.getD (toString name) #[])
    else none
  let rejection (name : Name) (objection : String) : Leaf :=
    { kind := "rejected", name := toString name, note := objection }
  let leaf (name : Name) : Leaf :=
    if stops.contains name then { kind := "card", name := userName name }
    else if let some objection := rejected.find? name then rejection name objection
    else { kind := "axiom", name := toString name, note := (replayed.moduleOf? name).map toString }
  Walk.run { find := replayed.state.env.find?, leaves } <| roots.mapM fun root => do
    if let some objection := rejected.find? root then return #[rejection root objection]
    let some info := replayed.state.env.find? root | return #[]
    return (← Walk.below info).toArray.map leaf

/-- The corpus theorems in each proof, reached through generated helpers but not through definitions. -/
private def citations (request : Request) (replayed : Replayed) (written : Name → Bool)
    (roots : Array (Name × Array Name)) : IO (Array (Array (String × String))) := do
  let find := replayed.state.env.find?
  let corpus := Std.HashSet.ofArray (request.closure.push request.module)
  let home (name : Name) := (replayed.moduleOf? name).getD request.module
  let leaves (info : ConstantInfo) : Option (Array Name) :=
    if !corpus.contains (home info.name) then some #[]
    else if Fingerprint.isGenerated info.name || (replayed.isLocal info.name && !written info.name) then none
    else some (if info matches .thmInfo _ then #[info.name] else #[])
  Walk.run { find, leaves } <| roots.mapM fun (root, named) => do
    let used := (((find root).bind (·.value? true)).map (·.getUsedConstants)).getD #[]
    let mut found : NameSet := {}
    for name in used ++ named do found := (← Walk.reach name).foldl (·.insert ·) found
    return found.toArray.map fun name => (toString (home name), userName name)

def run (request : Request) : IO Json := do
  let (imports, constants) ← Export.read request.submission
  let original ← readConstants (← findOLean request.module)
  -- The stub's imports are loaded whatever the export says, so an imported name has the stub's meaning.
  let imported ← importFor request.hollow (original.imports.map (·.module) ++ imports) constants
  let replayed ← replay imported constants request.runaways request.check
  step "compare" ""
  let env := replayed.state.env
  let stub := original.constants
  let pristine : Std.HashMap Name ConstantInfo := stub.foldl (fun all info => all.insert info.name info) {}
  -- A public name wins, or a private axiom could vouch for a forged one of the same name.
  let byUserName (names : Array Name) : Std.HashMap String Name := names.foldl (init := {}) fun all name =>
    if isPrivateName name then all.insertIfNew (userName name) name else all.insert (userName name) name
  let expectedNames := byUserName (stub.map (·.name))
  -- Unsafe constants are not replayed, and no proof can use them. They are compared all the same.
  let unchecked : Std.HashMap Name ConstantInfo := constants.foldl (init := {}) fun all info =>
    if info.isUnsafe && (env.find? info.name).isNone then all.insert info.name info else all
  let isOwn (name : Name) := replayed.isLocal name || unchecked.contains name
  let own := (constants.map (·.name)).filter isOwn
  let foundNames := byUserName own

  let compared := request.cards ++ request.compare
  let prints (names : Array Name) (find : Name → Option ConstantInfo) (deep : Name → Bool) : IO (Array String) :=
    return (← Fingerprint.run { find, deep, spell := toString } names).map (Sha256.hex ·.hash)
  let base := replayed.imported.toKernelEnv
  let expected ← prints (compared.map (expectedNames.getD · .anonymous))
    (fun name => pristine[name]? <|> base.find? name) (fun name => pristine.contains name && (base.find? name).isNone)
  let present := compared.filter foundNames.contains
  let anonymous := own.filter Fingerprint.isAnonymous
  -- A rejected theorem is an axiom in `env`, and is still compared as the statement that it was.
  let asSubmitted (name : Name) := (env.find? name <|> unchecked[name]?).map fun info =>
    if replayed.state.rejected.contains name then
      .thmInfo { info.toConstantVal with value := .sort .zero } else info
  let found ← prints (present.map (foundNames[·]!) ++ anonymous) asSubmitted isOwn

  let cards := request.cards.filter foundNames.contains
  let usedBy (info? : Option ConstantInfo) := ((info?.map (·.type.getUsedConstants)).getD #[]).map userName
  let strangers := cards.map fun card =>
    let known := usedBy pristine[expectedNames.getD card .anonymous]?
    (usedBy (env.find? foundNames[card]!)).filter (!known.contains ·)
  let roots := cards.map (foundNames[·]!)
  let visible := Std.HashSet.ofArray request.closure
  let allowed (name : Name) := (replayed.moduleOf? name).any fun module =>
    request.axioms.contains name || (request.axiomPrefix.isPrefixOf name && visible.contains module)
  let leaves ← restsOn replayed request.table allowed (roots.foldl (·.insert ·) {}) roots
  let citing := request.cites.filter (foundNames.contains ·.1)
  let cites ← citations request replayed (expectedNames.contains <| userName ·)
    (citing.map fun (name, named) => (foundNames[name]!, named))
  let object {α} [ToJson α] (keys : Array String) (values : Array α) :=
    Json.mkObj (keys.zip (values.map toJson)).toList
  return Json.mkObj [
    ("expected", object compared expected),
    ("found", object present found),
    ("anonymous", toJson (found.extract present.size found.size)),
    ("strangers", object cards strangers),
    ("rests_on", object cards leaves),
    ("rejected", Json.mkObj (replayed.state.rejected.toList.map fun (name, why) => (userName name, toJson why))),
    ("cites", object (citing.map (·.1)) cites)]

end Tool.Judge
