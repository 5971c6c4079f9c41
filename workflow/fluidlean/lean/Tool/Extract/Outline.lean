import Grader.Common.Fingerprint
import Tool.Extract.Context

/-! What each command of a stub declares and needs, so that a prompt can show a part that Lean accepts. -/

namespace Tool.Outline
open Lean Elab Parser.Command

/-- `fluidlean.core.outline` explains each field. -/
structure Entry where
  span : Nat × Nat
  depth : Nat
  is_context : Bool
  declares : Array String
  needs : Array String
  affects : Array String
  deriving ToJson

private def sorted (names : Array String) : Array String := (Std.HashSet.ofArray names).toArray.qsort (· < ·)

private def namespaceLabel (name : Name) : String := s!"namespace {name}"

private def prefixesOf : Name → Array Name
  | .anonymous => #[]
  | name@(.str parent _) | name@(.num parent _) => (prefixesOf parent).push name

private def identifiersIn (stx : Syntax) : Array Name := (nodesIn (·.isIdent) stx).map (·.getId.eraseMacroScopes)

/-- Lean makes these on demand, so they belong to no one command. -/
private def isAuxiliary (env : Environment) (name : Name) : Bool :=
  Fingerprint.isHelper env name || isReservedName env name

/-- The namespaces that the command opens or exports from, and the constants that its identifiers may mean. -/
private def resolved (state : Command.State) (stx : Syntax) : Array Name × Array Name := Id.run do
  let { opts, currNamespace, openDecls, .. } := state.scopes.head!
  let env := state.env.setExporting false
  let opening := [``openSimple, ``openScoped, ``openOnly, ``openHiding, ``openRenaming, ``«export»]
  let mut (namespaces, openDecls) := (#[], openDecls)
  for id in (nodesIn (opening.contains ·.getKind) stx).flatMap identifiersIn do
    for found in ResolveName.resolveNamespace env currNamespace openDecls id do
      (namespaces, openDecls) := (namespaces.push found, .simple found [] :: openDecls)
  let meanings (id : Name) := (`Lean.Parser.Category ++ id) ::
    (ResolveName.resolveGlobalName env opts currNamespace openDecls id).map (·.1)
  return (namespaces, (Std.HashSet.ofArray (identifiersIn stx)).toArray.flatMap (meanings · |>.toArray))

/-- The constants in the types of the section's variables. No declaration need show them. -/
private def inVariables (state : Command.State) : IO (Array Name) := do
  let context : Command.Context := { fileName := "", fileMap := default, snap? := none, cancelTk? := none }
  let types := Command.runTermElabM fun variables => variables.mapM fun each => do instantiateMVars (← Meta.inferType each)
  return ((← (types.run context |>.run' state).toBaseIO).toOption.getD #[]).flatMap (·.getUsedConstants)

/-- The constants that are `wanted` among `names`, and inside those of them that it `enters`. -/
private partial def reach (env : Environment) (wanted enters : Name → Bool) (names : Array Name)
    (seen : NameSet := {}) : NameSet :=
  names.foldl (init := seen) fun seen name =>
    if seen.contains name || !wanted name then seen else
    let inside := if enters name then (env.find? name).elim #[] (·.getUsedConstantsAsSet.toArray) else #[]
    reach env wanted enters inside (seen.insert name)

/-- Lean unfolds a coercion, so no term names its instance. -/
private def coerced (env : Environment) (info : ConstantInfo) : Array Name :=
  let coercions := [``Coe, ``CoeOut, ``CoeHead, ``CoeTail, ``CoeTC, ``CoeDep, ``CoeFun, ``CoeSort]
  if Meta.isInstanceCore env info.name && coercions.any info.type.getForallBody.isAppOf then
    info.type.getUsedConstants
  else #[]

/-- Changes with any command that bears on the rest of its section, also one that a library defines. -/
private def scopeSize (state : Command.State) : List Nat :=
  let scope := state.scopes.head!
  [scope.openDecls.length, scope.levelNames.length, scope.varDecls.size, scope.includedVars.length, scope.omittedVars.length]

/-- The entry of the command `stx`, which led from `before` to `after`. `corpus` lists the imported corpus modules. -/
def entry (corpus : Array Name) (before after : Command.State) (stx : Syntax) : IO Entry := do
  let env := after.env.setExporting false
  let old := before.env.toKernelEnv.constants.map₂
  let made := (localConstants env).filter (!old.contains ·.name)
  let isMade := (NameSet.ofArray (made.map (·.name))).contains
  let corpus := Std.HashSet.ofArray corpus
  let inCorpus (name : Name) := env.contains name &&
    (env.getModuleIdxFor? name).all (corpus.contains env.header.modules[·.toNat]!.module)
  let earlier (names : Array Name) := sorted <|
    (reach env inCorpus (fun name => isMade name || isAuxiliary env name) names).toArray.filterMap fun name =>
      if isMade name || isAuxiliary env name then none else toString name
  let isOneOf (kinds : List Name) := (partsOf stx).back?.any (kinds.contains ·.getKind)
  let (opened, meant) := resolved after stx
  let kinds := (Std.HashSet.ofArray ((nodesIn (· matches .node ..) stx).map (·.getKind))).toArray
  let variables ← if (partsOf stx).any (·.isOfKind ``«variable») then inVariables after else pure #[]
  let affects := earlier <|
    if isOneOf [``«attribute», ``«export»] then meant
    else if isOneOf [``«macro_rules», ``«elab_rules»] then kinds
    else made.flatMap (coerced env)
  let named := (made.map (·.name)).filter (!isAuxiliary env ·)
  let namespaces := ((named.map (privateToUserName · |>.getPrefix)).push (namespaceOf after)).flatMap prefixesOf
  let (was, now) := (before.scopes.length, after.scopes.length)
  let changesScope := was < now || (was == now && scopeSize before != scopeSize after)
  return {
    span := (startOf stx, stopOf stx), depth := now - 1, affects
    is_context := changesScope || isOneOf scopeCommands || (isOneOf [``«attribute»] && affects.isEmpty) ||
      (isScoped stx && (cardsIn .anonymous stx).isEmpty)
    declares := sorted (named.map toString ++ (namespaces.filter (!before.env.isNamespace ·)).map namespaceLabel)
    needs := earlier (made.map (·.name) ++ meant ++ kinds ++ variables) ++ sorted (opened.map namespaceLabel) }

end Tool.Outline
