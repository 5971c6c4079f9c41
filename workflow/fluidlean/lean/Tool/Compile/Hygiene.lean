import Tool.Common.Cards
import Tool.Common.Proofs
import Tool.Common.Sha256

/-! Rule 1: what a submission may not contain, judged on each command's syntax before it runs. -/

namespace Tool.Hygiene
open Lean

/-- Commands that declare, scope or inspect, and run none of the submission's code. -/
def commands : List String := [
  "abbrev", "add_aesop_rules", "add_decl_doc", "alias", "assert_not_exists", "attribute", "axiom", "class",
  "coinductive", "def", "deriving", "end", "erase_aesop_rules", "example", "export", "grind_pattern",
  "include", "inductive", "infix", "infixl", "infixr", "initialize_simps_projections", "instance",
  "irreducible_def", "lemma", "namespace", "notation", "notation3", "omit", "opaque", "open", "postfix",
  "prefix", "recall", "seal", "section", "structure", "suppress_compilation", "theorem", "unif_hint",
  "universe", "unseal", "unsuppress_compilation", "variable", "#check", "#check_failure", "#check_simp",
  "#check_tactic", "#conv", "#find", "#norm_num", "#reduce", "#simp", "#synth", "#where", "#whnf"]

def keywords : List String := [
  "sorry", "axiom", "native_decide", "set_option", "run_tac", "run_conv", "by_elab", "eval%", "include_str",
  "bv_check", "nse_card_axiom"]

/-- Words that are banned where they open a node of Lean's own grammar. Aesop has a harmless `unsafe`. -/
def coreWords : List String := ["admit", "stop", "unsafe", "meta"]

/-- Attributes that register code or replace a definition's meaning. -/
def isBannedAttribute (name : String) : Bool :=
  name.startsWith "builtin_" || name.endsWith "_elab" || name.endsWith "_parser" ||
  name.endsWith "proc" || [
    "implemented_by", "extern", "export", "csimp", "init", "macro", "tactic", "grind_tactic", "delab",
    "app_delab", "app_unexpander", "norm_num", "positivity"].contains name

/-- The types that code for Lean to run must mention. -/
def metaNamespaces : List Name := [
  `Lean.Syntax, `Lean.TSyntax, `Lean.ParserDescr, `Lean.TrailingParserDescr, `Lean.Expr, `Lean.Elab,
  `Lean.Meta, `Lean.Core, `Lean.Macro, `Lean.MacroM, `Lean.Parser, `Lean.PrettyPrinter]

structure Violation where
  pos : Nat
  what : String

/-- The word that says what kind of command this is. Documentation has none. -/
private def commandWord? (part : Syntax) : Option String :=
  let isPrefix (stx : Syntax) := [``Parser.Command.declModifiers, ``Parser.Term.attributes,
    ``Parser.Term.attrKind, `Lean.Parser.Command.sectionHeader].contains stx.getKind
  (tokensOf part isPrefix)[0]?

private def isNativeOption (stx : Syntax) : Bool :=
  match (tokensOf stx).toList with
  | ["+", "native"] => true
  | "(" :: "native" :: ":=" :: value => value != ["false", ")"]
  | "(" :: "config" :: ":=" :: value => value.contains "native"
  | _ => false

/-- A name of the kind that Lean gives to the tactic block of a default argument or field. -/
private def isAuto (name : Name) : Bool :=
  name.components.any fun part => (toString part).startsWith "_auto"

/-- The first banned construct of `stx` outside the subtrees that `skip` picks. -/
partial def scan (stx : Syntax) (skip : Syntax → Bool) : Option Violation :=
  let banned (what : String) := some { pos := startOf stx, what := s!"`{what}`" }
  if isDoc stx || skip stx then none
  else if let .atom _ word := stx then
    if keywords.contains word then banned word else none
  else if stx.getKind.getRoot == `Lean && coreWords.contains stx[0].getAtomVal then banned stx[0].getAtomVal
  else if stx.isOfKind `Lean.Parser.Command.sectionHeader && (tokensOf stx).contains "meta" then banned "meta"
  else if stx.getKind matches .str _ "configItem" && isNativeOption stx then banned "+native"
  else if let some name := bannedAttribute? then banned s!"@[{name}]"
  else if stx.isOfKind ``Parser.Command.declId && isAuto stx[0].getId then
    banned (toString stx[0].getId)
  else stx.getArgs.findSome? (scan · skip)
where
  bannedAttribute? : Option String := do
    guard <| stx.isOfKind ``Parser.Term.attrInstance
    (tokensOf stx[1])[0]?.filter isBannedAttribute

def isProofOf (cards : Array CardSyntax) (stx : Syntax) : Bool :=
  cards.any fun card => stx.getKind == card.proof.getKind && stx.getPos? == card.proof.getPos?

/-- Identifies a command up to layout, comments and the proofs of its cards. -/
def digest (part : Syntax) (cards : Array CardSyntax) : String :=
  Sha256.short ("\x00".intercalate (tokensOf part (isProofOf cards)).toList) 16

/-- How many more times each command of the pristine stub may appear, unchanged, without being judged. -/
abbrev Allowance := PersistentHashMap String Nat

def Allowance.of (digests : Array String) : Allowance :=
  digests.foldl (fun all digest => all.insert digest (all.findD digest 0 + 1)) {}

structure Passed where
  allowance : Allowance
  /-- Whether any of the text is not the stub's own. -/
  edited : Bool := false
  /-- Whether that text may define something, so that `metaDefinition?` is due. -/
  defines : Bool := false

private def mayDefine (stx : Syntax) : Bool :=
  (stx.find? fun node => node.isOfKind ``Parser.Term.letRecDecl ||
    ["def", "abbrev", "instance", "opaque", "irreducible_def", "alias", "structure", "class"].contains
      node.getAtomVal).isSome

/--
Judges one command. `axiomOf` gives the placeholder's axiom for the module's cards, and `skip` picks
further subtrees that the protocol allows.
-/
def check (stx : Syntax) (ns : Name) (axiomOf : Name → Option String) (allowance : Allowance)
    (skip : Syntax → Bool := fun _ => false) : Except Violation Passed := do
  let mut passed : Passed := { allowance }
  for part in partsOf stx do
    let cards := (cardsIn ns part).filter (axiomOf ·.name |>.isSome)
    let (untouched, proved) := cards.partition fun card => (axiomOf card.name).any card.isPlaceholder
    let key := digest part cards
    let mut fresh := #[part]
    if let left + 1 := passed.allowance.findD key 0 then
      passed := { passed with allowance := passed.allowance.insert key left }
      fresh := proved.map (·.proof)
    else if let some word := commandWord? part then
      unless commands.contains word || skip part do
        throw { pos := startOf part, what := s!"the command `{word}`" }
    for piece in fresh do
      if let some violation := scan piece (fun node => isProofOf untouched node || skip node) then
        throw violation
    passed := { passed with
      edited := passed.edited || !fresh.isEmpty, defines := passed.defines || fresh.any mayDefine }
  return passed

/--
A new definition that builds syntax or tactics. An `autoParam` or an attribute could run it with no
banned word in sight. The constants that Lean makes from scanned `by` blocks are exempt. So are proofs:
those of Mathlib's `convert` use lemmas in `Lean.Meta`.
-/
def metaDefinition? (before after : Environment) : Option String :=
  let known := before.toKernelEnv
  let find := after.toKernelEnv.find?
  (localConstants after).findSome? fun info => do
    guard <| !(info matches .thmInfo _) && (known.find? info.name).isNone
    guard <| !isAuto info.name && !Proofs.isProposition find [] info.type
    let used := info.type.getUsedConstants ++ ((info.value? true).map (·.getUsedConstants)).getD #[]
    let name ← used.find? fun name => metaNamespaces.any (·.isPrefixOf name) && !(find name matches some (.thmInfo _))
    return s!"the meta-program `{userName info.name}`, which uses `{name}`,"

end Tool.Hygiene
