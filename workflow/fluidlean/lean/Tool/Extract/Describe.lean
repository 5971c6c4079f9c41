import Grader.Common.Fingerprint
import Grader.Common.Frontend

/-! The published facts about a module's constants. -/

namespace Tool
open Lean

structure Described where
  name : String
  fingerprint : String
  /-- The constants of the corpus that it mentions outside proofs, each as its module and name. -/
  mentions : Array (String × String)
  /-- Its first and last line in the stub. -/
  lines : Option (Nat × Nat)
  «private» : Bool
  /-- The card's axiom that it is proved by, if it is a card or the translation of one. -/
  «axiom» : Option String
  /-- Whether the source itself declares it, other than as notation. Rule 2 protects these. -/
  written : Bool
  deriving ToJson

/--
Describes the constants that have names of their own, in the order of the source. `corpus` lists the
imported corpus modules, and `ids` the names that the source declares, as it spells them.
-/
def describe (env : Environment) (corpus ids : Array Name) (axiomPrefix : Name) : IO (Array Described) := do
  let env := env.setExporting false
  let kernel := env.toKernelEnv
  let modules := env.header.moduleNames
  let corpus := Std.HashSet.ofArray corpus
  let axiomOf := Judge.placeholderIn? axiomPrefix
  let linesOf (name : Name) := (declRangeExt.find? env name).map fun found =>
    (found.range.pos.line, found.range.endPos.line)
  -- A translated helper has a place in the source too, so the name must also be spelled there.
  let isNamed (name : Name) := !Fingerprint.isGenerated name ||
    (!Fingerprint.isHelper env name && ids.any (·.isSuffixOf (privateToUserName name)))
  let infos := (localConstants env).filter fun info => isNamed info.name || (axiomOf info).isSome
  let prints ← Fingerprint.run (Fingerprint.published kernel.find?) (infos.map (·.name))
  let described := (infos.zip prints).map fun (info, print) => {
    name := userName info.name
    fingerprint := Sha256.hex print.hash
    lines := linesOf info.name
    «private» := isPrivateName info.name
    «axiom» := (axiomOf info).map toString
    written := (axiomOf info).isSome || ((linesOf info.name).isSome && !isReservedName env info.name &&
      ![`Lean.ParserDescr, `Lean.TrailingParserDescr].any info.type.isConstOf)
    mentions := print.mentions.toArray.filterMap fun used =>
      match env.getModuleIdxFor? used with
      | none => some (toString env.mainModule, userName used)
      | some i => (modules[i.toNat]?.filter corpus.contains).map (toString ·, userName used) : Described }
  let line (constant : Described) := (constant.lines.map (·.1)).getD 0
  return described.qsort fun a b => line a < line b || (line a == line b && a.name < b.name)

structure StatementsRequest where
  module : Name
  deriving FromJson

/-- The published fingerprint of each named constant of a compiled module. -/
def statements (request : StatementsRequest) : IO Json := do
  let env ← importModules #[{ module := request.module }] {}
  let some data := env.header.moduleData.back? | throw <| .userError "nothing was imported"
  let names := data.constNames.filter (!Fingerprint.isHelper env ·)
  let prints ← Fingerprint.run (Fingerprint.published env.toKernelEnv.find?) names
  return Json.mkObj ((names.zip prints).map fun (name, print) =>
    (userName name, toJson (Sha256.hex print.hash))).toList

end Tool
