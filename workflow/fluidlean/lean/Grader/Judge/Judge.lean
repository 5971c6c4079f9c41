import Grader.Common.Fingerprint
import Grader.Judge.Ground

/-!
Reports the facts for rules 2 to 4 about a compiled submission. It reads the submission's constants as
data and hands them to the kernel, so none of the submission's code can run here.
-/

namespace Tool.Judge
open Lean

/-- A public name wins, or a private axiom could vouch for a forged one of the same name. -/
def byUserName (names : Array Name) : Std.HashMap String Name := names.foldl (init := {}) fun all name =>
  if isPrivateName name then all.insertIfNew (userName name) name else all.insert (userName name) name

/--
A card's axiom of the type `∀ p : Prop, p`. A card has one if an attribute translates its proof into a
twin's. It stands for the theorems of the stubs that use it, and for nothing else.
-/
private def isBlank (request : Wire.JudgeRequest) (info : ConstantInfo) : Bool :=
  info matches .axiomInfo { type := .forallE _ (.sort .zero) (.bvar 0) _, .. } && request.axiom_prefix.isPrefixOf info.name

/-- The blank axiom that a constant's value uses itself. -/
private def blankIn? (request : Wire.JudgeRequest) (find : Name → Option ConstantInfo) (info : ConstantInfo) : Option Name := do
  (← info.value? true).getUsedConstants.find? fun name =>
    request.axiom_prefix.isPrefixOf name && (find name).any (isBlank request)

/-- Marks a blank axiom that an imported theorem uses. -/
private def vouched : Name := .num `_vouched 0

def run (ground : Ground) (request : Wire.JudgeRequest) : IO Wire.Judgement := do
  let stub ← pristineConstants request.module
  let constants ← submittedConstants (← IO.FS.readBinFile dataFile)
  let base := ground.imported.toKernelEnv
  let { env, rejected, .. } ← Replay.run base constants request.runaways
  step "compare" ""
  let pristine : Std.HashMap Name ConstantInfo := stub.foldl (fun all info => all.insert info.name info) {}
  let original (name : Name) := pristine[name]? <|> base.find? name
  let expected := byUserName (stub.map (·.name))
  -- Unsafe constants are not replayed, and no proof can use them. They are compared all the same.
  let unchecked : Std.HashMap Name ConstantInfo := constants.foldl (init := {}) fun all info =>
    if info.isUnsafe && (env.find? info.name).isNone then all.insert info.name info else all
  let isOwn (name : Name) := (base.find? name).isNone && ((env.find? name).isSome || unchecked.contains name)
  let own := (constants.map (·.name)).filter isOwn
  let found := byUserName own
  -- A rejected theorem is an axiom in `env`, and is still compared as the statement that it was.
  let submitted (name : Name) := (env.find? name <|> unchecked[name]?).map fun info =>
    if rejected.contains name then .thmInfo { info.toConstantVal with value := .sort .zero } else info

  -- Rule 2.
  let prints (names : Array Name) (find : Name → Option ConstantInfo) (deep : Name → Bool) := do
    let hashes := (← Fingerprint.run { find, deep, spell := toString } names).map (Sha256.hex ·.hash)
    return Std.HashMap.ofList (names.zip hashes).toList
  let axioms := (own.filter request.axiom_prefix.isPrefixOf).map userName
  let compared := ((request.cards ++ axioms).filter found.contains ++ request.definitions).filter expected.contains
  let anonymous := own.filter Fingerprint.isAnonymous
  let theirs ← prints (compared.filterMap (found[·]?) ++ anonymous) submitted isOwn
  let ours ← prints (compared.map (expected[·]!)) original fun name => pristine.contains name && (base.find? name).isNone
  let printOf? (name : String) := expected[name]?.bind (ours[·]?)
  let intact (name : String) := (printOf? name).any (found[name]?.bind (theirs[·]?) == some ·)
  let renamed (name : String) := (printOf? name).any fun print => anonymous.any (theirs[·]? == some print)
  let (changed, missing) := (request.definitions.filter fun name => !intact name && !renamed name).partition found.contains

  -- Rule 3.
  let twins := request.definitions.filterMap fun name => do
    guard (found.contains name)
    return (name, some (toString (← blankIn? request original (← pristine[← expected[name]?]?))))
  let cards := (request.cards.filter found.contains).map (·, none) ++ twins
  let stops := Std.HashSet.ofArray (cards.map (found[·.1]!))
  let leaves (info : ConstantInfo) : Option (Array Name) :=
    if stops.contains info.name || rejected.contains info.name then some #[info.name]
    else ground.leaves request.axioms info <|> do
      guard (base.find? info.name).isSome
      return #[vouched ++ (← blankIn? request base.find? info)]
  let visible := Std.HashSet.ofArray request.closure
  let rejection (name : Name) (objection : String) : Wire.Leaf := { kind := "rejected", name := toString name, note := objection }
  let leaf (reached : Name) : Wire.Leaf :=
    let name := reached.replacePrefix vouched .anonymous
    let home := ground.moduleOf? name
    let isCard := request.axiom_prefix.isPrefixOf name
    if stops.contains reached then { kind := "card", name := userName reached, note := none }
    else if let some objection := rejected.find? reached then rejection reached objection
    else if name != reached && isOwn reached then { kind := "axiom", name := toString reached, note := none }
    else
      let kind := if (env.find? reached).any (isBlank request) then "blank"
        else if isCard && home.any visible.contains then "imported"
        else if isCard && isOwn name && intact (toString name) then "placeholder" else "axiom"
      { kind, name := toString name, note := home.map toString }
  let usedBy (info? : Option ConstantInfo) := ((info?.map (·.type.getUsedConstants)).getD #[]).map userName
  let cards ← Walk.run { find := env.find?, leaves } <| cards.mapM fun (name, owner) => do
    let root := found[name]!
    let known := usedBy (expected[name]?.bind (pristine[·]?))
    let rests_on ← match rejected.find? root, env.find? root with
      | some objection, _ => pure #[rejection root objection]
      | none, some info => (·.toArray.map leaf) <$> Walk.below info
      | none, none => pure #[rejection root "it is unsafe"]
    return { name, owner, rests_on, intact := intact name, strangers := (usedBy (env.find? root)).filter (!known.contains ·) }
  let rejected := rejected.toArray.map fun (name, why) => { rejection name why with name := userName name }
  return { cards, changed, missing, rejected }

end Tool.Judge
