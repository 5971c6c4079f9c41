import Grader.Judge.Ground
import Grader.Judge.Merge
import Grader.Judge.Universes

/-!
Reports the facts for rules 2 to 4 about one card of a blueprint. The agent's modules are never imported:
their constants are replayed on top of the pristine modules, so none of their code can run here.
-/

namespace Tool.Blueprint.Judge
open Lean

private def agentMark : Name := `_agent

private def shown (name : Name) : String := userName (name.replacePrefix agentMark .anonymous)

/-- Whether the kernel accepts `solution` as a proof of the card's statement, in all the card's universes. -/
private def proves (env : Kernel.Environment) (card solution : ConstantInfo) : Bool :=
  (Universes.guesses solution card).any fun levels => Except.isOk <| env.addDecl Replay.kernelOptions <| .thmDecl {
    name := .num agentMark 0, levelParams := card.levelParams, type := card.type
    value := .const solution.name levels }

/-- The protocol's name for a solution, else the platform's in any namespace, else the card's own name. -/
private def candidates (request : Wire.SolutionRequest) (all own : Array Name) : Array Name :=
  let plain (name : Name) := (privateToUserName? name).getD name
  let named := (own.filter (plain · matches .str _ "solution")).qsort (plain · |>.lt <| plain ·)
  let exact := all.filter (plain · == request.solution)
  if exact.isEmpty then named ++ own.filter (userName · == request.declares) else exact

def run (ground : Ground) (request : Wire.SolutionRequest) : IO Wire.SolutionJudgement := do
  let stub ← pristineConstants request.card
  let imported := ground.imported.toKernelEnv
  let (pristine, cardName) ← Merge.apart `_card imported (if ground.modules.contains request.card then #[] else stub)
  let base := (← Replay.run imported pristine #[]).env
  let some card := (stub.find? (userName ·.name == request.declares)).bind (base.find? <| cardName ·.name)
    | throw <| .userError s!"{request.card} does not declare {request.declares}"
  let bytes ← IO.FS.readBinFile dataFile
  let modules ← request.sizes.mapIdxM fun index size =>
    let start := (request.sizes.extract 0 index).sum
    submittedConstants (bytes.extract start (start + size))
  let (constants, rename) ← Merge.apart agentMark base modules.flatten
  let { env, rejected, .. } ← Replay.run base constants request.runaways
  unless rejected.isEmpty do
    let rests_on := rejected.toArray.map fun (name, why) => { kind := "rejected", name := shown name, note := why }
    return { name := none, states := false, rests_on }
  step "compare" ""
  let own := (modules.back?.getD #[]).map (·.name)
  let found := (candidates request (modules.flatten.map (·.name)) own).filterMap (env.find? ∘ rename)
  let some solution := found.find? (proves env card)
    | return { name := found[0]?.map (shown ·.name), states := false, rests_on := #[] }
  let axioms ← Walk.run { find := env.find?, leaves := ground.leaves request.axioms } (Walk.reach solution.name)
  return { name := shown solution.name, states := true, rests_on := axioms.toArray.map fun name =>
    { kind := "axiom", name := shown name, note := (ground.moduleOf? name).map toString } }

end Tool.Blueprint.Judge
