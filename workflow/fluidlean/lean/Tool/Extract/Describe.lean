import Tool.Common.Frontend
import Tool.Common.Fingerprint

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
  deriving ToJson

/-- Describes the constants that have names of their own. `corpus` lists the imported corpus modules. -/
def describe (env : Environment) (corpus : Array Name) : IO (Array Described) := do
  let kernel := env.toKernelEnv
  let modules := env.header.moduleNames
  let corpus := Std.HashSet.ofArray corpus
  let names := (localConstants env).map (·.name) |>.filter (!Fingerprint.isGenerated ·) |>.qsort Name.lt
  let prints ← Fingerprint.run (Fingerprint.published kernel.find?) names
  return (names.zip prints).map fun (name, print) => {
    name := userName name
    fingerprint := Sha256.hex print.hash
    lines := (declRangeExt.find? (env.setExporting false) name).map fun found =>
      (found.range.pos.line, found.range.endPos.line)
    mentions := print.mentions.toArray.filterMap fun used =>
      match env.getModuleIdxFor? used with
      | none => some (toString env.mainModule, userName used)
      | some i => (modules[i.toNat]?.filter corpus.contains).map (toString ·, userName used) }

/-- The constants that the source itself declares, in its order, less notation. Rule 2 protects them. -/
def writtenConstants (env : Environment) : Array String :=
  let env := env.setExporting false
  let placed := (localConstants env).filterMap fun info => do
    guard <| !Fingerprint.isGenerated info.name && !isReservedName env info.name
    guard <| ![`Lean.ParserDescr, `Lean.TrailingParserDescr].any info.type.isConstOf
    let ranges ← declRangeExt.find? env info.name
    return (ranges.range.pos.line, userName info.name)
  (placed.qsort fun a b => a.1 < b.1 || (a.1 == b.1 && a.2 < b.2)).map (·.2)

/-- The constants in a module's .olean, with the private part if it has one. -/
def readConstants (path : System.FilePath) : IO ModuleData := do
  let parts ← #[path, path.addExtension "server", path.addExtension "private"].filterM (·.pathExists)
  let some (data, _) := (← readModuleDataParts parts).back? | throw <| .userError s!"{path} is missing"
  return data

structure StatementsRequest where
  module : Name
  deriving FromJson

/-- The published fingerprint of each named constant of a compiled module. -/
def statements (request : StatementsRequest) : IO Json := do
  let env ← importModules #[{ module := request.module }] {}
  let some data := env.header.moduleData.back? | throw <| .userError "nothing was imported"
  let names := data.constNames.filter (!Fingerprint.isGenerated ·)
  let prints ← Fingerprint.run (Fingerprint.published env.toKernelEnv.find?) names
  return Json.mkObj ((names.zip prints).map fun (name, print) =>
    (userName name, toJson (Sha256.hex print.hash))).toList

end Tool
