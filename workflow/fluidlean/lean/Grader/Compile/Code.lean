import Grader.Common.Cards
import Grader.Common.Fingerprint
import Grader.Common.Version

/-! The roads by which text could run as code with no banned word in sight. -/

namespace Tool.Code
open Lean

/-- The types that code for Lean to run must mention. -/
def metaNamespaces : List Name := [
  `Lean.Syntax, `Lean.TSyntax, `Lean.ParserDescr, `Lean.TrailingParserDescr, `Lean.Expr, `Lean.Elab,
  `Lean.Meta, `Lean.Core, `Lean.Macro, `Lean.MacroM, `Lean.Parser, `Lean.PrettyPrinter, `Lean.Environment,
  `Lean.Compiler, `Lean.Doc, `Lean.Linter, `Lean.Server, `Lean.Widget, `IO, `EIO, `BaseIO]

private def monads : List Name := [
  ``IO, ``EIO, ``BaseIO, ``Core.CoreM, ``Meta.MetaM, ``Elab.Term.TermElabM, ``Elab.Tactic.TacticM]

/-- A name of the kind that Lean gives to the tactic block of a default argument or field. -/
private def isAuto (name : Name) : Bool :=
  name.components.any fun part => (toString part).startsWith "_auto"

/-- The first name in `stx` that may stand for an action, or for an unsafe constant. -/
private def action? (context : Parser.ParserModuleContext) (stx : Syntax) : Option Syntax :=
  stx.find? fun node => node.isIdent &&
    (ResolveName.resolveGlobalName context.env context.options context.currNamespace context.openDecls node.getId).any
      fun (name, _) => monads.contains name ||
        (context.env.find? name).any fun info => info.isUnsafe || info.type.getUsedConstants.any monads.contains

/-- What makes this node a road, if it is one. -/
def inSyntax? (context : Parser.ParserModuleContext) (stx : Syntax) : Option String :=
  let word := (stx.getArgs.find? (·.isAtom)).map (·.getAtomVal)
  if isAuto stx.getId then s!"`{stx.getId}`"
  -- A tactic evaluates its options, unsafe or not, and a notation could stand in one.
  else if stx.getKind matches .str _ "valConfigItem" || stx.getKind matches .str _ "config" then
    if (tokensOf stx).any ["fun", "λ", "do"].contains then "a function as a tactic's option"
    else (action? context stx).map (s!"`{·.getId}` in a tactic's option")
  else if [``Parser.Command.notation, ``Parser.Command.mixfix].contains stx.getKind || word == "notation3" then
    -- Here it is a program that makes syntax. Mathlib's `congr($h x)` has one that is a plain term.
    if (stx.find? (·.isAnyAntiquot)).isSome then "an antiquotation in a notation"
    else (action? context stx).map (s!"`{·.getId}` in a notation")
  else none

/-- A Verso docstring with a part that is elaborated, or that is parsed again later. -/
def isActiveDoc (stx : Syntax) : Bool := isDoc stx && (stx.find? Version.isActiveVerso).isSome

partial def mayDefine (stx : Syntax) : Bool :=
  stx.isOfKind ``Parser.Term.letRecDecl ||
    ["def", "abbrev", "instance", "opaque", "irreducible_def", "alias", "structure", "class"].contains stx.getAtomVal ||
    (!stx.isOfKind ``Parser.Attr.instance && stx.getArgs.any mayDefine)

/-- `stx` without its attributes, if it has any. One may run a definition as soon as that is made. -/
def withoutAttributes? (stx : Syntax) : Option Syntax :=
  let isAttributes (node : Syntax) := node.isOfKind nullKind && node[0].isOfKind ``Parser.Term.attributes
  (stx.find? isAttributes).map fun _ => stx.rewriteBottomUp fun node => if isAttributes node then mkNullNode else node

/-- Lean made it for a `match` or a `split`. It takes a value apart, and builds none. -/
private def isCaseSplit (env : Environment) : Name → Bool
  | name@(.str _ last) => ["match_", "splitter", "_sparseCasesOn_"].any (last.startsWith ·) && Fingerprint.isHelper env name
  | _ => false

/--
A new definition that builds syntax, tactics or actions, which an `autoParam`, an attribute or a command of
the stub could run. The constants that Lean makes from scanned `by` blocks are exempt. So are proofs: those
of Mathlib's `convert` use lemmas in `Lean.Meta`.
-/
def inDefinition? (before after : Environment) : Option String :=
  let known := before.toKernelEnv
  let find := after.toKernelEnv.find?
  (localConstants after).findSome? fun info => do
    guard <| !(info matches .thmInfo _) && (known.find? info.name).isNone
    guard <| !isAuto info.name && !isCaseSplit after info.name && !Proofs.isProposition find [] info.type
    let name ← (Walk.usedBy info).find? fun name => metaNamespaces.any (·.isPrefixOf name) && !(find name matches some (.thmInfo _))
    return s!"the meta-program `{userName info.name}`, which uses `{name}`,"

end Tool.Code
