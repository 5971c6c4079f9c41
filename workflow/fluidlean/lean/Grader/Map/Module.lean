import Grader.Map.Map
import Grader.Map.Universes

/-! Maps a submitted module onto its stub, and compares the two strictly, as rule 2 asks. -/

namespace Tool.Map
open Lean

/-- A public name wins, or a private axiom could pass for a placeholder of the same name. -/
def byUserName (constants : Array ConstantInfo) : Std.HashMap String ConstantInfo :=
  constants.foldl (init := {}) fun all info =>
    if isPrivateName info.name then all.insertIfNew (userName info.name) info else all.insert (userName info.name) info

/--
The axioms that the submission's own text brings in below `info`, short of the `cards`. The judge does not meet
one in a definition's proof, since it takes the stub's definition.
-/
private def strayAxioms (env : Environment) (mapping : Mapping) (cards : NameSet) (info : ConstantInfo) :
    StateM Walk.Walked (Array Wire.Leaf) := do
  let visit (name : Name) : Walk.Visit :=
    if !mapping.own.contains name then { report := #[name].filter (getOriginalConstKind? env · == some .axiom) }
    else if cards.contains name then {}
    else Walk.toAxioms mapping.own.get? mapping.matched.contains name
  return (← Walk.reach visit (Walk.usedBy info)).toArray.map fun name =>
    { name := toString name, card := none, module := (env.getModuleIdxFor? name).map (toString env.header.modules[·.toNat]!.module) }

/-- What a theorem says is false, if that is its form. -/
private def negated? : Expr → Option Expr
  | .mdata _ type => negated? type
  | .forallE _ statement (.const ``False _) _ => statement
  | type => type.not?

/-- The last few theorems that negate something, each with the claims that it disproves `card` in some universes. -/
private def disproofs (mapping : Mapping) (constants : Array ConstantInfo) (card : ConstantInfo) : Array (Name × List ConstantInfo) :=
  let negations := constants.filterMap fun (info : ConstantInfo) => do
    let ConstantInfo.thmInfo proved := info | none
    let type ← negated? info.type
    guard (!mapping.matched.contains info.name && !info.name.isInternalDetail || isPrivateName info.name)
    let value := mapping.renaming.term (.const info.name (info.levelParams.map .param))
    return (info.name, (Universes.guesses card (.thmInfo { proved with type })).map fun levels =>
      ConstantInfo.thmInfo { proved with name := Judge.disproofOf card.name, type := .const card.name levels, value })
  negations.reverse.extract 0 16

/-- Of the stub's constants, those that mean what their partners do, and the `definitions` that are gone or changed. -/
private def compare (env : Environment) (own stub : Std.HashMap Name ConstantInfo) (pairs : Array (ConstantInfo × ConstantInfo))
    (definitions : Array ConstantInfo) : IO (NameSet × NameSet) := do
  let (paired, definitions) := (NameSet.ofArray (pairs.map (·.2.name)), definitions.map (·.name))
  -- The commonest case needs no fingerprint: all are there, term for term, and no import has taken a name.
  if definitions.all paired.contains && pairs.all interchangeable.uncurry && stub.keys.all (env.getModuleIdxFor? · |>.isNone) then
    return (paired, {})
  let (imported, anonymous) := (env.toKernelEnv.find?, own.keysArray.filter Fingerprint.isAnonymous)
  let theirs ← prints imported own.contains (pairs.map (·.1.name) ++ anonymous)
  let ours ← prints (fun name => stub[name]? <|> imported name) stub.contains (paired.toArray ++ definitions)
  let same := NameSet.ofArray <| (pairs.filter fun (info, original) => theirs[info.name]? == ours[original.name]?).map (·.2.name)
  return (same, .ofArray (definitions.filter fun name => !same.contains name && anonymous.all (theirs[·]? != ours[name]?)))

/-- `constants` are those of `env` that are new, or that a new one uses. Returns what the judge is to read. -/
def onStub (env : Environment) (module : Name) (cards : Array String) (request : Wire.CompareRequest)
    (constants : Array ConstantInfo) : IO (Array ConstantInfo × Wire.Comparison) := do
  let stubConstants := (← readStub module).constants
  let (own, stub) := (byName constants, byName stubConstants)
  let (found, expected) := (byUserName constants, byUserName stubConstants)
  let pairs := found.toArray.filterMap fun (name, info) => expected[name]?.map (info, ·)
  let (same, lost) ← compare env own stub pairs (request.definitions.filterMap expected.get?)
  let intact (name : String) := expected[name]?.any (same.contains ·.name)
  let (changed, missing) := (request.definitions.filter fun name => expected[name]?.all (lost.contains ·.name)).partition found.contains

  let sameProof (info original : ConstantInfo) := info.value? true == original.value? true
  let (stubbed, others) := pairs.partition fun (_, original) => (Judge.placeholderIn? request.axiom_prefix original).isSome
  let matched := (stubbed ++ others.filter fun (info, original) => !info.isTheorem || sameProof info original).filter (intact <| userName ·.1.name)
  let matched : Std.HashMap Name ConstantInfo := .ofList (matched.map fun (info, original) => (info.name, original)).toList
  let mapping : Mapping := { own, matched, clashing := .ofArray (own.keysArray.filter fun name => stub.contains name && !matched.contains name) }
  let claims := stubbed.filterMap fun (info, original) => if sameProof info original then none else some (info.name, original)
  let cards := cards.filterMap found.get?
  let disproofs := ((request.disprovable.bind expected.get?).map (disproofs mapping constants)).getD #[]
  let exported := mapping.inOrder (.ofList claims.toList) (cards.map (·.name) ++ claims.map (·.1) ++ disproofs.map (·.1))

  let citable := NameSet.ofArray ((stubbed.map (·.1.name)).filter matched.contains)
  let mentions (info? : Option ConstantInfo) := ((info?.map (·.type.getUsedConstants)).getD #[]).map userName
  let cards := StateT.run' (m := Id) (s := {}) <| cards.mapM fun (info : ConstantInfo) => do
    let name := userName info.name
    let strangers := if intact name then #[] else (mentions info).filter (!(mentions expected[name]?).contains ·)
    return { name, intact := intact name, strangers, axioms := ← strayAxioms env mapping citable info : Wire.Found }
  return (exported ++ disproofs.flatMap (·.2.toArray), { cards, changed, missing, claims := claims.size + disproofs.size })

end Tool.Map
