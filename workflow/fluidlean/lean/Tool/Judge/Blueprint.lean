import Tool.Judge.Merge
import Tool.Judge.Universes
import Tool.Judge.Judge

/-!
Reports the facts for rules 2 to 4 about one card of a blueprint. The agent's modules are never imported:
their constants are replayed on top of the pristine modules, so none of their code can run here.
-/

namespace Tool.Blueprint.Judge
open Lean

structure Request where
  /-- The card's stub, and the theorem in it. -/
  card : Name
  declares : String
  /-- The pristine and outside modules that the agent's modules import. -/
  imports : Array Name
  /-- The exports of the agent's modules, with the solution's last. -/
  exports : Array String
  solution : Name
  axioms : Array Name
  check : Bool
  /-- Whether a solution must state the card. -/
  statement : Bool
  runaways : Array String
  deriving FromJson

private def agentMark : Name := `_agent

private def shown (name : Name) : String := userName (name.replacePrefix agentMark .anonymous)

/-- Whether the kernel accepts `solution` as a proof of the card's statement, in all the card's universes. -/
private def proves (env : Kernel.Environment) (card solution : ConstantInfo) : Bool :=
  let options := (({} : Options).set `maxHeartbeats (0 : Nat)).set `maxRecDepth (100000 : Nat)
  (Universes.guesses solution card).any fun levels => Except.isOk <| env.addDecl options <| .thmDecl {
    name := .num agentMark 0, levelParams := card.levelParams, type := card.type
    value := .const solution.name levels }

/-- The protocol's name for a solution, else the platform's in any namespace, else the card's own name. -/
private def candidates (request : Request) (all own : Array Name) : Array Name :=
  let plain (name : Name) := (privateToUserName? name).getD name
  let named := (own.filter (plain · matches .str _ "solution")).qsort (plain · |>.lt <| plain ·)
  let exact := all.filter (plain · == request.solution)
  if exact.isEmpty then named ++ own.filter (userName · == request.declares) else exact

def run (request : Request) : IO Json := do
  let refuse (reason detail : String) := Json.mkObj [("refusal", toJson (reason, detail))]
  let stub ← readConstants (← findOLean request.card)
  let imports := (stub.imports.map (·.module) ++ request.imports).map fun module => ({ module } : Import)
  let imported ← match ← (importModules imports {}).toBaseIO with
    | .ok env => pure env
    | .error error => return refuse "imports" s!"the imports clash with those of the card: {clip (toString error)}"
  step "compare" ""
  let modules ← request.exports.mapM fun (path : String) => (·.2) <$> Export.read path
  let isImported := imported.header.moduleNames.contains request.card
  let (pristine, cardName) ← Merge.apart `_card imported.toKernelEnv (if isImported then #[] else stub.constants)
  let base := (← Replay.run imported.toKernelEnv pristine #[] false).env
  let some card := (stub.constNames.find? (userName · == request.declares)).bind (base.find? ∘ cardName)
    | throw <| .userError s!"{request.card} does not declare {request.declares}"
  let (constants, rename) ← Merge.apart agentMark base modules.flatten
  let state ← Replay.run base constants request.runaways request.check
  unless state.rejected.isEmpty do
    return Json.mkObj [("rejected", toJson <| state.rejected.toList.map fun (name, why) => (shown name, why))]
  step "compare" ""
  let own := (modules.back?.getD #[]).map (·.name)
  let found := (candidates request (modules.flatten.map (·.name)) own).filterMap (state.env.find? ∘ rename)
  let some first := found[0]? | return refuse "missing_card" s!"the module declares no `{request.solution}`"
  let some solution := found.find? (!request.statement || proves state.env card ·)
    | return refuse "statement_changed" s!"`{shown first.name}` does not state what the card states, in all its universes"
  let replayed : Tool.Judge.Replayed := { imported, modules := imported.header.moduleNames, state }
  let allowed (name : Name) := request.axioms.contains name && (replayed.moduleOf? name).isSome
  let leaves (info : ConstantInfo) :=
    if info matches .axiomInfo _ then some (#[info.name].filter (!allowed ·)) else none
  let axioms ← Walk.run { find := state.env.find?, leaves } (Walk.reach solution.name)
  return Json.mkObj [("axioms", toJson <| axioms.toArray.map fun name =>
    (shown name, (replayed.moduleOf? name).map toString))]

end Tool.Blueprint.Judge
