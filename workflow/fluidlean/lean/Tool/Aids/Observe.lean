import Grader.Compile.Compile
import Tool.Aids.Records
import Tool.Extract.Named

/-! What the audit wants to know of an original proof besides its verdict: its citations and its steps. -/

namespace Tool.Observe
open Lean Elab

/-- The tactics that stand in a sequence of `proof`, as they are written. -/
private def tacticsIn (proof : Syntax) : Array Syntax :=
  (nodesIn (·.isOfKind ``Parser.Tactic.tacticSeq1Indented) proof).flatMap (·[0].getSepArgs) ++
    (nodesIn (·.isOfKind ``Parser.Tactic.tacticSeqBracketed) proof).flatMap (·[1].getSepArgs)

/-- A tactic that runs on several goals, as after `all_goals`, has a step for each. -/
private def steps (file : Input) (after : Command.State) (card : CardSyntax) : IO (Array Wire.Step) := do
  let place (stx : Syntax) := (startOf stx, stopOf stx, stx.getKind)
  let written := Std.HashSet.ofArray ((tacticsIn card.proof).map place)
  let found := after.infoState.substituteLazy.get.trees.foldl (init := #[]) fun found tree =>
    tree.foldInfo (init := found) fun context info found => Id.run do
      let .ofTacticInfo tactic := info | found
      let again := found.back?.any fun (_, (last : TacticInfo)) =>
        place last.stx == place tactic.stx && last.goalsBefore == tactic.goalsBefore
      if written.contains (place tactic.stx) && tactic.stx.getHeadInfo matches .original .. && !again
      then found.push (context, tactic) else found
  found.mapM fun (context, tactic) => do
    let goals (mctx : MetavarContext) (goals : List MVarId) : IO (Array String) :=
      goals.toArray.mapM fun goal => toString <$> ContextInfo.ppGoals { context with mctx } [goal]
    return {
      tactic := textOf file.fileMap.source tactic.stx
      line := lineAt file (startOf tactic.stx) - lineAt file (startOf card.proof) + 1
      before := ← goals tactic.mctxBefore tactic.goalsBefore, after := ← goals tactic.mctxAfter tactic.goalsAfter }

/-- The grader's compile, which also tells what it saw. -/
def layers (withSteps : Bool) : Compile.Layers where
  observe := some fun file after cards => do
    let cards := cards.filter (!·.2.untouched)
    if cards.isEmpty then return #[]
    (cards.zip (namedConstants after (cards.map (·.1)))).mapM fun ((card, proved), _, named) => do
      let steps ← if withSteps then steps file after card else pure #[]
      return (toJson { card := proved.name, named, steps : Wire.Observation }).compress

/-- A compile that runs whatever it is given. The audit shows with it that the judge holds alone. -/
def unvetted : Compile.Layers where
  hygiene _ subject _ := .ok { allowance := subject.allowance, edited := true }
  observe := (layers false).observe

/-- Whether the module's source declares the name. `Fingerprint.isHelper` knows only the modules that Lean has loaded. -/
private unsafe def hasPlace (name : Name) (files : Files) : Bool :=
  files.data.entries.any fun (extension, entries) =>
    extension == declRangeExt.name && entries.any fun entry => (unsafeCast entry : Name × DeclarationRanges).1 == name

/--
For each theorem, the module and name of the corpus theorems in its proof, reached through generated helpers
but not through definitions.
-/
def citations (env : Environment) (imported : Imported) (request : Wire.CitationRequest) : IO (Array (Array (String × String))) := do
  let stub := (← readStub request.module).constants
  let constants := stub ++ (← Judge.readSubmitted (← IO.FS.readBinFile dataFile))
  let (own, written) := (byName constants, Map.byUserName stub)
  let find (name : Name) := imported.kernel.find? name <|> own[name]?
  let corpus := Std.HashSet.ofArray (request.closure.push request.module)
  let home (name : Name) := (imported.moduleOf? name).getD request.module
  let cards := Std.HashSet.ofArray (request.theorems.map (·.1))
  let added ← Files.mapped.get
  let isHelper (name : Name) := if home name != request.module then
    Fingerprint.isHelper env name && !(added.get? (home name)).any (unsafe hasPlace name)
    else !cards.contains (userName name) && (Fingerprint.isGenerated name || !written.contains (userName name))
  let visit (name : Name) : Walk.Visit := match find name with
    | none => {}
    | some info =>
      if !corpus.contains (home name) then {}
      else if isHelper (Map.unmarked name) && Walk.isSafe info then { next := Walk.successors find info }
      else { report := if info.isTheorem then #[Map.unmarked name] else #[] }
  return StateT.run' (m := Id) (s := {}) <| request.theorems.mapM fun (name, named) => do
    let used := (((written[name]?.bind (own[·.name]?)).bind (·.value? true)).map (·.getUsedConstants)).getD #[]
    return (← Walk.reach visit (used ++ named)).toArray.map fun name => (toString (home name), userName name)

end Tool.Observe
