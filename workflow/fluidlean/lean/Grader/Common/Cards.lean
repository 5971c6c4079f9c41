import Grader.Common.Frontend

/-! Finding cards, and their placeholders, in a command's syntax tree. -/

namespace Tool
open Lean Parser.Command

def placeholderModule : Name := `NSEPlaceholder
def placeholderKind : Name := `NSEPlaceholder.placeholder
def placeholderText (axiomName : String) : String := s!":= by nse_card_axiom {axiomName}"

/-- A `theorem` or `lemma` as written. After a parse error, its later parts may be missing. -/
structure CardSyntax where
  name : Name
  modifiers : Syntax
  keyword : Syntax
  signature : Syntax
  /-- Everything after the statement, with `termination_by` and `where`. -/
  proof : Syntax
  deriving Inhabited

/-- The name that a `declId` declares inside `ns`, without a private prefix. -/
def declaredName (ns : Name) (declId : Syntax) : Name :=
  let name := if declId.isIdent then declId.getId else declId[0].getId
  if (`_root_).isPrefixOf name then name.replacePrefix `_root_ .anonymous else ns ++ name

/-- Whether a constant has this name, with or without the current module's private prefix. -/
def isDeclared (env : Environment) (name : Name) : Bool :=
  [name, mkPrivateName env name].any (env.setExporting false).contains

/-- Goes by shape, not by kind, because every library that has `lemma` defines its own. -/
private def asCard? (ns : Name) (stx : Syntax) : Option CardSyntax := do
  let (modifiers, parts) :=
    if !stx[0].isOfKind ``declModifiers then (.missing, stx.getArgs)
    else (stx[0], if stx[1].isAtom then stx.getArgs.extract 1 stx.getNumArgs else stx[1].getArgs)
  let keyword ← parts[0]?
  let id ← parts[1]?
  guard <| (keyword.isToken "theorem" || keyword.isToken "lemma") && (id.isOfKind ``declId || id.isIdent)
  guard <| parts.size ≤ 4
  return { name := declaredName ns id, modifiers, keyword,
           signature := parts.getD 2 .missing, proof := parts.getD 3 .missing }

/-- The cards of a command, also under `in` and `mutual`, but not in a quotation. -/
partial def cardsIn (ns : Name) (stx : Syntax) : Array CardSyntax :=
  if let some card := asCard? ns stx then #[card]
  else if stx.isQuot || stx.isOfKind ``declaration then #[]
  else if stx.isOfKind choiceKind then cardsIn ns stx[0]
  else if stx.isOfKind `Lean.Parser.Command.withWeakNamespace then cardsIn (declaredName ns stx[1]) stx[2]
  else stx.getArgs.flatMap (cardsIn ns)

/-- The commands that `in` and `mutual` join. -/
partial def partsOf (stx : Syntax) : Array Syntax :=
  if stx.isOfKind ``«in» then partsOf stx[0] ++ partsOf stx[2]
  else if stx.isOfKind ``«mutual» then stx[1].getArgs.flatMap partsOf
  else if stx.isOfKind choiceKind then partsOf stx[0]
  else #[stx]

/-- Every node of `stx` that satisfies `wanted`, in source order. -/
partial def nodesIn (wanted : Syntax → Bool) (stx : Syntax) (found : Array Syntax := #[]) : Array Syntax :=
  stx.getArgs.foldl (init := if wanted stx then found.push stx else found) fun found child =>
    nodesIn wanted child found

def isDoc (stx : Syntax) : Bool := stx.isOfKind ``docComment || stx.isOfKind ``moduleDoc

/-- The tokens of `stx`, less documentation and the subtrees that `skip` picks. -/
partial def tokensOf (stx : Syntax) (skip : Syntax → Bool := fun _ => false)
    (found : Array String := #[]) : Array String :=
  if isDoc stx || skip stx then found else
  match stx with
  | .atom _ value => if value.isEmpty then found else found.push value
  | .ident _ _ name _ => if name.isAnonymous then found else found.push (toString name)
  | _ => stx.getArgs.foldl (fun found child => tokensOf child skip found) found

def CardSyntax.isPlaceholder (card : CardSyntax) (axiomName : String) : Bool :=
  tokensOf card.proof == #[":=", "by", "nse_card_axiom", axiomName]

/-- Lean tags a theorem `@[defeq]` when its proof is exactly this. -/
def CardSyntax.isRfl (card : CardSyntax) : Bool := tokensOf card.proof == #[":=", "rfl"]

/-- Whether the proof declares a helper, or tags the card as its modifiers do not. -/
def CardSyntax.givesMore (card : CardSyntax) : Bool :=
  (card.proof.find? (·.isOfKind ``Parser.Term.letRecDecl)).isSome || (card.isRfl && !(tokensOf card.modifiers).contains "defeq")

/-- Whether the name may be one that Lean makes up inside a proof, such as `foo._proof_1`. -/
def isMadeUp : Name → Bool
  | .str parent part =>
    let isInternal := (Name.mkSimple part).isInternalDetail && !part.startsWith "eq_"
    (isInternal && (!parent.isAnonymous || part.any Char.isDigit)) || isMadeUp parent
  | _ => false

def CardSyntax.start (card : CardSyntax) : Nat :=
  (card.modifiers.getPos?.map (·.byteIdx)).getD (startOf card.keyword)

/-- Text to put in place of the bytes from `start` to `stop`. -/
structure Edit where
  start : Nat
  stop : Nat
  text : String
  deriving Inhabited

/-- The bytes of `text` from `start` to `stop`, with `edits`, which are in order, applied. -/
def applyEdits (text : String) (start stop : Nat) (edits : Array Edit) : String :=
  let (done, pos) := edits.foldl (init := ("", start)) fun (done, pos) edit =>
    (done ++ slice text pos edit.start ++ edit.text, edit.stop)
  done ++ slice text pos stop

end Tool
