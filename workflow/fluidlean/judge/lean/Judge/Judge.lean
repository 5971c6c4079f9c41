import Confine.Process
import Judge.Pristine
import Judge.Read
import Judge.Records

/-!
Sends a submission's constants through the kernel in the pristine environment, and says what each claim rests on.
A claim is a theorem under the name of one of the stub's. Only its proof is read: the statement is the stub's.
The constants are data here, so none of the submission's code can run. judge/credit.py has the guarantees.
-/

namespace Tool.Judge
open Lean

/-- A constant's name as a user would type it, without a private prefix. -/
def _root_.Tool.userName (name : Name) : String := toString ((privateToUserName? name).getD name)

/-- The placeholder that a theorem's own proof uses. In a stub, that is a card, or what `@[to_additive]` made of one. -/
def placeholderIn? (axiomPrefix : Name) (info : ConstantInfo) : Option Name := do
  let .thmInfo { value, .. } := info | none
  value.getUsedConstants.find? (·.getPrefix == axiomPrefix)

/-- The placeholder that a pristine constant stands for. One of the type `∀ p : Prop, p` stands for nothing itself. -/
private def placeholderFor? (axiomPrefix : Name) : ConstantInfo → Option Name
  | .axiomInfo { type := .forallE _ (.sort .zero) (.bvar 0) _, .. } => none
  | .axiomInfo { name, .. } => if name.getPrefix == axiomPrefix then some name else none
  | info => placeholderIn? axiomPrefix info

structure Context extends Wire.JudgeRequest where
  imported : Imported
  pristine : Pristine
  submitted : Walk.Find

structure State where
  env : Kernel.Environment
  walked : Walk.Walked := {}
  checked : Array Wire.Checked := #[]

abbrev M := ReaderT Context (StateRefT State IO)

/-- A pristine theorem is reported in place of the placeholder that it uses, and all else in it is walked. -/
private def visit (context : Context) (env : Kernel.Environment) (name : Name) : Walk.Visit :=
  let find (name : Name) := context.pristine.env.find? name <|> env.find? name
  let allowed (name : Name) := context.axioms.contains name && (context.imported.moduleOf? name).isSome
  match context.imported.fromTable? name with
  | some axioms => { report := axioms }
  | none =>
    let found := Walk.toAxioms find allowed name
    match (context.pristine.env.find? name).bind (placeholderIn? context.axiom_prefix) with
    | some placeholder => { report := #[name], next := found.next.filter (· != placeholder) }
    | none => found

/-- A theorem that an attribute made of a card stands where that card does, whichever module holds it. -/
private def leaf (context : Context) (name : Name) : Wire.Leaf :=
  match context.pristine.env.find? name with
  | none => { name := toString name, module := none, card := none }
  | some info =>
    let placeholder? := placeholderFor? context.axiom_prefix info
    { name := userName name, card := placeholder?.map (·.getString!)
      module := toString ((context.imported.moduleOf? (placeholder?.getD name)).getD context.module) }

private def restsOn (names : Array Name) : M (Array Wire.Leaf) := do
  let context ← read
  let found ← modifyGet fun { env, walked, checked } =>
    let (found, walked) := (Walk.reach (visit context env) names).run walked
    (found, { env, walked, checked })
  return found.toArray.map (leaf context)

/-- The watchdog limits time and memory, so the kernel's own limits are lifted. -/
def kernelOptions : Options := (({} : Options).set `maxHeartbeats (0 : Nat)).set `maxRecDepth (100000 : Nat)

/-- The environment with `declaration`, or the kernel's objection. -/
private def askKernel (index : Nat) (declaration : Declaration) : M (Except String Kernel.Environment) := do
  step "check" index
  if (← read).skip.contains index then return .error "it ran away"
  match (← get).env.addDecl kernelOptions declaration with
  | .ok env => return .ok env
  | .error exception => return .error (← (exception.toMessageData {}).toString)

/-- No axiom and nothing unsafe becomes a declaration. The kernel makes constructors and recursors itself. -/
def declaration? (submitted : Walk.Find) (info : ConstantInfo) : Option Declaration := do
  guard (Walk.isSafe info)
  match info with
  | .thmInfo value => Declaration.thmDecl value
  | .defnInfo value => Declaration.defnDecl value
  | .opaqueInfo value => Declaration.opaqueDecl value
  | .inductInfo value =>
    guard (value.all.head? == value.name)
    let types := (Walk.blockOf submitted value).map fun (type, constructors) =>
      { name := type.name, type := type.type, ctors := constructors.map fun c => { name := c.name, type := c.type } }
    Declaration.inductDecl value.levelParams value.numParams types false
  | _ => none

private def record (checked : Wire.Checked) : M Unit := modify fun state => { state with checked := state.checked.push checked }

private def checkHelper (index : Nat) (info : ConstantInfo) : M Unit := do
  -- A `module` file proves an equation lemma again if its import hides it. The import's then stands.
  if ((← read).imported.kernel.find? info.name).any (interchangeable · info) then return
  let some declaration := declaration? (← read).submitted info | return
  match ← askKernel index declaration with
  | .ok env => modify ({ · with env })
  | .error objection =>
    let rests_on ← restsOn (Walk.successors (← read).submitted info)
    record { index, name := toString info.name, is_claim := false, accepted := false, objection, rests_on }

/-- Whether the kernel accepts `proved`, whose statement comes from the stub. -/
private def checkClaim (index : Nat) (name : String) (proved : TheoremVal) : M Bool := do
  let outcome ← askKernel index (.thmDecl { proved with name := .num `_claim 0 })
  let rests_on ← restsOn (Walk.usedBy (.thmInfo proved))
  let objection := match outcome with | .ok _ => "" | .error objection => objection
  record { index, name, is_claim := true, accepted := outcome.isOk, objection, rests_on }
  return outcome.isOk

private def checkProof (index : Nat) (claim card : TheoremVal) : M Unit := do
  let proved := { card with value := claim.value }
  if (← checkClaim index (userName claim.name) proved) && (← read).transparent.contains index then
    modify fun state => { state with env := addUnchecked state.env (.thmInfo proved) }

/-- The claim's type is the card as a constant, and gives the universes in which the card is said to fail. -/
private def checkDisproof (index : Nat) (claim card : TheoremVal) : M Unit := do
  let statement := card.type.instantiateLevelParams card.levelParams claim.type.constLevels!
  let type := Expr.forallE `statement statement (.const ``False []) .default
  discard <| checkClaim index s!"¬{userName card.name}" { claim with type }

/-- The name under which a claim disproves a card. -/
def disproofOf (card : Name) : Name := .num card 0

private def check (index : Nat) (info : ConstantInfo) : M Unit := do
  let stub := (← read).pristine.stub
  match info, stub[info.name]?, stub[info.name.getPrefix]?.filter (disproofOf ·.name == info.name) with
  | .thmInfo claim, some (.thmInfo card), _ => checkProof index claim card
  | .thmInfo claim@{ type := .const .., .. }, _, some (.thmInfo card) => checkDisproof index claim card
  | _, _, _ => checkHelper index info

/-- The submission made these bytes, so malformed ones are its crash and not our fault. -/
def readSubmitted (bytes : ByteArray) : IO (Array ConstantInfo) := do
  step "read" 0
  try Export.read bytes catch error =>
    IO.eprintln error
    IO.Process.forceExit 1

/-- Each claim, and each helper that the kernel rejects, in the order of the submission. -/
def run (imported : Imported) (request : Wire.JudgeRequest) : IO (Array Wire.Checked) := do
  let pristine ← imported.withStub request.module
  let constants ← readSubmitted (← IO.FS.readBinFile dataFile)
  let context := { request with imported, pristine, submitted := (byName constants).get? }
  let (_, state) ← ((constants.zipIdx.forM fun (info, index) => check index info).run context).run { env := pristine.env }
  return state.checked

end Tool.Judge
