import Grader.Compile.Compile
import Tool.Aids.Reading
import Tool.Aids.Records

/-!
Finds the code in an answer as a model writes it, and says how it goes into the stub. Nothing of the answer
is elaborated here, and nothing is trusted: the grader judges the file that comes out.
-/

namespace Tool.Answer
open Lean Elab Parser.Command

abbrev Splices := Array Wire.Splice

/-- A block of the answer, and the card that it is for. -/
structure Site extends Text where
  request : Wire.AnswerRequest
  stub : Input
  card : CardSyntax
  command : Item
  /-- The stub's commands above the card. -/
  above : Thunk (Array Item)

/-- How much a block looks like an answer. Prose often parses as a term whose head is an `unknown` name. -/
inductive Rank | none | unknown | fragment | whole
  deriving Ord, BEq

structure Candidate where
  splices : Splices
  rank : Rank
  isSketch : Bool := false
  /-- Where the text is read as a value or a term, which is how an answer that stands as it is would be read. -/
  plainFrom : Option Nat := none

private def write (start stop : Nat) (text : String) (origin : Option Nat := none) : Splices :=
  #[{ start, stop, text, origin }]

/-- Puts the answer's text from `start` to `stop` at `place` in the stub, on lines of its own, in its column. -/
private def Site.quote (site : Site) (place start stop : Nat) (column := site.column start) : Splices :=
  let isAbove := place ≤ site.command.start && column == 0 && columnAt site.stub place == 0
  write place place (if isAbove then "" else "\n".pushn ' ' column) ++
    write place place (slice site.source start stop) start ++ write place place "\n"

private def hasGap (stx : Syntax) : Bool :=
  stx.isMissing || (stx.find? fun node => isGap node || node.isOfKind placeholderKind).isSome

/-- In a fence, text that trails a proof is code, so Lean should say what is wrong with it. Elsewhere it is prose. -/
private def Site.keepsStray (site : Site) : Bool := site.request.fenced && site.request.stub.isNone

/-- Whether a term starts with a name that means nothing at the card. -/
private def Site.isUnknown (site : Site) (term : Syntax) : Bool := Id.run do
  let some head := term.find? fun node => node.isIdent && startOf node == startOf term | return false
  let scope := site.state.scopes.head!
  let binders := #[site.command.stx, term[2]] ++ scope.varDecls.map (·.raw)
  let parts := head.getId.components
  return (ResolveName.resolveGlobalName site.state.env scope.opts scope.currNamespace scope.openDecls head.getId).isEmpty &&
    binders.all fun stx => (stx.find? fun node => node.isIdent && node.getId.components.any parts.contains).isNone

/-- The text at `pos` as a proof from `:=` on, or else as a term, and whether it is a term. -/
private def Site.plain (site : Site) (pos : Nat) : Reading × Bool :=
  let value := site.read declVal pos
  if value.stx.getPos?.isSome then (value, false) else (site.read (declBody >> afterProof) pos, true)

private def Site.opensAsProof (site : Site) (pos : Nat) : Bool :=
  [":=", "by"].any fun word => (site.read (Parser.symbol word) pos).ok

/-- Tactics after a `by` of ours. The brackets let them stand in any column. -/
private def Site.bracketed (site : Site) (pos : Nat) (tactics : Tactics) : Splices :=
  let place := stopOf site.card.proof
  let (last, stop) := if site.fills tactics.toReading then (tactics.last, tactics.stop) else (site.size, site.size)
  let within (before : String) (column : Nat) (after : String) :=
    write place place (before ++ "(") ++ site.quote place pos last column ++ write place place (")" ++ after)
  tactics.rival.elim #[] (within "first\n | " · " <;> fail\n | ") ++ within "" tactics.column "" ++
    if last < stop then site.quote place last stop else #[]

/-- A proof alone, to put after the stub's placeholder: from `:=` on, a term, or tactics. -/
private def Site.proof (site : Site) (pos : Nat) : Candidate := Id.run do
  let place := stopOf site.card.proof
  let say (text : String) := write place place text
  let (plain, isTerm) := site.plain pos
  let stop := if site.fills plain || (site.closes plain && !site.keepsStray) then plain.stop else site.size
  let asPlain (rank : Rank) : Candidate := {
    rank, isSketch := hasGap plain.stx, plainFrom := pos
    splices := say (if isTerm then ":=" else "") ++ site.quote place pos stop }
  let asTactics (start : Nat) (tactics : Tactics) (rank : Rank) : Candidate :=
    { rank, isSketch := hasGap tactics.stx, splices := say ":= by " ++ site.bracketed start tactics }
  if site.opensAsProof pos then
    -- Lean wants the tactics indented deeper than the theorem, which the answer does not show.
    if [#["by"], #[":=", "by"]].contains (tokensOf plain.stx) && plain.ok && plain.stop < site.size then
      let tactics := site.tactics plain.stop
      return asTactics plain.stop tactics (if site.request.fenced || site.fills tactics.toReading then .whole else .none)
    return asPlain (if site.request.fenced || site.closes plain then .whole else .none)
  if !isTerm then return asPlain (if site.fills plain then .fragment else .none)
  let tactics := site.tactics pos
  let isKnown := !site.isUnknown plain.stx
  if site.fills tactics.toReading then
    let found := asTactics pos tactics .fragment
    unless isKnown && site.fills plain && tactics.last == tactics.stop do return found
    return { found with
      plainFrom := pos
      splices := say ":= by first\n | exact (" ++ site.quote place pos stop ++ say ")\n | " ++ site.bracketed pos tactics }
  if site.fills plain && (isKnown || tactics.stx.hasMissing && (tokensOf tactics.stx).size ≤ 1) then
    return asPlain (if isKnown then .fragment else .unknown)
  if (tokensOf tactics.stx).size > 1 && (!isKnown || tactics.stop > plain.stop) then return asTactics pos tactics .none
  return asPlain .none

/-- What makes two commands the same: their tokens, but for attributes, documentation and a theorem's proof. -/
private def likeness (stx : Syntax) : Array String :=
  let cards := cardsIn .anonymous stx
  tokensOf stx fun node =>
    node.isOfKind ``declModifiers || Hygiene.isProofOf cards node || cards.any (·.keyword.getRange? == node.getRange?)

private def opensScope (stx : Syntax) : Bool := stx.isOfKind ``«namespace» || stx.isOfKind ``«section»

/-- Commands that only show something. -/
private def isQuery (stx : Syntax) : Bool := [``print, ``printAxioms, ``check, ``eval].contains stx.getKind

/-- Each item's namespace, and the indices of the commands that open the scopes which never end. -/
private def withScopes (items : Array Item) (home : Name) : Array Item × Array Nat := Id.run do
  let isScoped := items.any (·.stx.isOfKind ``«namespace»)
  let mut (placed, scopes) := (#[], (#[] : Array (Nat × Name)))
  for (item, index) in items.zipIdx do
    placed := placed.push { item with ns := if isScoped then scopes.foldl (· ++ ·.2) .anonymous else home }
    if opensScope item.stx then scopes := scopes.push (index, if item.stx.isOfKind ``«namespace» then item.stx[1].getId else .anonymous)
    else if item.stx.isOfKind ``«end» then scopes := scopes.pop
  return (placed, scopes.map (·.1))

private def Site.helper (site : Site) (place : Nat) (item : Item) : Splices :=
  if !item.stx.isOfKind `plainLemma then site.quote place item.start item.stop
  else write place place "\ntheorem" ++ site.quote place (startOf item.stx[2]) item.stop

/--
The commands above the theorem. One that the stub or its imports have is left out, and one that restates a
declaration of the stub takes its place. The others go as close above the card as their scope lets them.
-/
private def Site.helpers (site : Site) (items : Array Item) : Splices := Id.run do
  let (items, unended) := withScopes items site.command.ns
  let known := Thunk.mk fun _ => site.above.get.map fun item =>
    (likeness item.stx, (declaredIds item.stx).map (declaredName item.ns))
  let put (place : Nat) (pending : Array Item) := pending.flatMap (site.helper place)
  -- `own` says of each open scope whether the answer added it.
  let mut (splices, pending, own, next) := (#[], #[], (#[] : Array Bool), 0)
  for (item, position) in items.zipIdx do
    let stx := item.stx
    if isQuery stx || isExample stx || (stx.isMissing && !site.keepsStray) then continue
    if stx.isMissing || stx.isOfKind ``«open» || own.any id then
      pending := pending.push item
      own := if opensScope stx then own.push true else if stx.isOfKind ``«end» then own.pop else own
      continue
    let names := (declaredIds stx).flatMap fun id =>
      #[declaredName item.ns id] ++ #[declaredName .anonymous id].filter site.command.ns.isPrefixOf
    let (tokens, rest) := (likeness stx, known.get.extract next)
    let same? := rest.findIdx? (·.1 == tokens)
    if opensScope stx then own := own.push (same?.isNone && !unended.contains position)
    if stx.isOfKind ``«end» then own := own.pop
    if let some index := same? then
      next := next + index + 1
      -- Inside the namespace, a helper such as `Nat.foo` would lose its dot notation.
      let isDotted (helper : Item) := (declaredIds helper.stx).any (!·[0].getId.isAtomic)
      if stx.isOfKind ``«end» || (stx.isOfKind ``«namespace» && pending.any isDotted) then
        (splices, pending) := (splices ++ put site.above.get[next - 1]!.start pending, #[])
    else if opensScope stx || stx.isOfKind ``«end» then
      if own.any id then pending := pending.push item
    else if !names.isEmpty && known.get.any (·.1 == tokens) then continue
    else if let some index := known.get.findIdx? (·.2.any names.contains) then
      let old := site.above.get[index]!
      -- A declaration that the answer gives twice replaces the stub's once.
      let again := splices.any fun splice => splice.start == old.start && splice.stop == old.stop
      next := max next (index + 1)
      (splices, pending) := (splices ++ (if again then #[] else write old.start old.stop "") ++ put old.stop (pending.push item), #[])
    else unless names.any (site.state.env.getModuleIdxFor? · |>.isSome) do pending := pending.push item
  return splices ++ put site.command.start pending

/-- The theorem again. The stub's modifiers and name stay, and the answer gives all that follows the name. -/
private def Site.restated (site : Site) (item : Item) (card? : Option CardSyntax) (stray? : Option Item) : Splices := Id.run do
  let (ours, place) := (site.command, stopOf site.card.proof)
  if (item.stx.find? (·.isOfKind ``«mutual»)).isSome then
    return write ours.start ours.stop "" ++ site.quote ours.stop item.start item.stop
  let mut (splices, chain) := (#[], item.stx)
  while chain.isOfKind ``«in» do
    unless (partsOf ours.stx).any (tokensOf · == tokensOf chain[0]) do
      splices := splices ++ site.quote ours.start (startOf chain[0]) (stopOf chain[1])
    chain := chain[2]
  let stop := ((stray?.filter fun _ => site.keepsStray).getD item).stop
  let some card := card?
    | return splices ++ write (startOf site.card.signature) place "" ++ site.quote place (stopOf chain[1][0]) stop
  let idOf (command : Syntax) (card : CardSyntax) :=
    (command.find? fun node => node.isIdent && startOf node ≥ stopOf card.keyword).getD .missing
  let (ourId, theirId) := (idOf ours.stx site.card, idOf item.stx card)
  let afterName := max (stopOf theirId) (startOf card.signature)
  -- A blueprint's solution keeps its name, by which it may call itself.
  let name := if site.request.names.contains theirId.getId then theirId.getId else ourId.getId
  splices := splices ++ write (startOf ourId) place (toString name) (startOf theirId) ++
    write place place (slice site.source (stopOf theirId) afterName)
  if stray?.isSome && tokensOf card.proof == #[":=", "by"] then
    return splices ++ site.quote place afterName (startOf card.proof) ++ (site.proof (startOf card.proof)).splices
  return splices ++ site.quote place afterName stop

/-- A blueprint's solution that has imports is a whole module, and takes the place of the stub. -/
private def Site.alone (site : Site) (start pos : Nat) (items : Array Item) : Splices :=
  let place := site.stub.fileMap.source.utf8ByteSize
  let isProse (item : Item) := item.stx.isMissing && !site.request.fenced && item.stop == site.size
  write 0 place "" ++ site.quote place start pos ++
    (items.filter fun item => !isQuery item.stx && !isProse item).flatMap (site.helper place)

/-- How the block that starts at `start` goes into the stub. -/
private def Site.place (site : Site) (start : Nat) : IO Candidate := do
  let first := site.skipBlank start
  if first ≥ site.size then return { splices := #[], rank := .none }
  let header? := (← parseHeader (input (slice site.source first site.size))).toOption
  let pos := first + (header?.map (·.next)).getD 0
  let items := site.items pos
  let stated := items.zipIdx.flatMap fun (item, index) =>
    if isExample item.stx then #[(index, none)] else (cardsIn .anonymous item.stx).map (index, some ·)
  let named := stated.filter (·.2.any fun card => (site.request.names.push site.card.name).any card.name.isSuffixOf)
  let isSketch := (named.back? <|> stated.back?).any fun (index, card?) => hasGap ((card?.map (·.proof)).getD items[index]!.stx)
  if pos > first && site.request.stub.isSome && !stated.isEmpty then
    return { splices := site.alone first pos items, rank := if named.isEmpty then .fragment else .whole, isSketch }
  -- The answer's columns are those of a theorem at the margin.
  let dedent := write site.command.start site.command.start (if columnAt site.stub site.command.start > 0 then "\n" else "")
  let proofAt (pos : Nat) (above : Array Item) : Candidate :=
    let found := site.proof pos
    { found with
      splices := site.helpers above ++ dedent ++ write (startOf site.card.proof) (stopOf site.card.proof) "" ++ found.splices
      plainFrom := found.plainFrom.filter fun _ => columnAt site.stub site.command.start == 0 }
  let theoremAt (chosen : Nat × Option CardSyntax) (rank : Rank) : Candidate :=
    let (index, card?) := chosen
    let isDraft (other : Nat) := stated.any fun (at_, card) => at_ == other && card.map (·.name) == card?.map (·.name)
    let above := (items.extract 0 index).zipIdx.filterMap fun (item, other) => if isDraft other then none else some item
    { rank, isSketch
      splices := site.helpers above ++ dedent ++ site.restated items[index]! card? (items[index + 1]?.filter (·.stx.isMissing)) }
  if let some chosen := named.back? then return theoremAt chosen .whole
  let alone := proofAt pos #[]
  if alone.rank == .whole || alone.rank == .fragment then return alone
  if let some last := items.back?.filter fun item => item.start > pos && site.opensAsProof item.start then
    return proofAt last.start items.pop
  return (stated.back?.map (theoremAt · .fragment)).getD alone

private def outranks (one other : Candidate) : Bool := compare one.rank other.rank == .gt

/-- The first block of the highest rank. A sketch gives way to any proof that comes after it in the answer. -/
private def choose (place : Nat × Nat → IO Candidate) (blocks : Array (Nat × Nat)) (best : Option Candidate := none) :
    IO (Option Candidate) := do
  let mut best := best
  for block in blocks do
    let found ← place block
    if found.rank == .whole then return if found.isSketch && best.any (·.rank != .none) then best else found
    if best.all (outranks found) then best := found
  return best

def run (scene : Compile.Scene) (request : Wire.AnswerRequest) : IO Wire.Placement := do
  step "parse" 0
  let scene ← request.stub.elim (pure scene) fun stub => { scene with setting.stub := stub, places := #[] }.advance (request.place + 1)
  let stub := input scene.setting.stub
  let cursors := (scene.places.map (·.1)).takeWhile (·.pos ≤ request.place)
  let itemAt (cursor : Compile.Cursor) : Item :=
    let parsed := parse stub cursor.state cursor.pos
    { stx := parsed.stx, start := cursor.pos, stop := parsed.next, ns := namespaceOf cursor.state }
  let some here := cursors.back? | throw <| .userError "the stub has not been run"
  let command := itemAt here
  let some card := (cardsIn command.ns command.stx).find? (stopOf ·.proof > request.place)
    | throw <| .userError "the stub has no such card"
  let above := Thunk.mk fun _ => cursors.pop.map itemAt
  let siteTo (stop : Nat) : Site := {
    file := input (slice request.answer 0 stop), state := here.state, request, stub, card, above
    command := { command with stop := stopOf command.stx } }
  let place (block : Nat × Nat) := (siteTo block.2).place block.1
  let mut best ← choose place request.blocks
  if best.all fun found => found.rank == .none || found.rank == .unknown then
    if let some spare ← choose place request.spare then
      if best.all (outranks spare) && spare.rank != .unknown then best := spare
  let whole := siteTo request.answer.utf8ByteSize
  let first := whole.skipBlank 0
  let (plain, isTerm) := whole.plain first
  let isProof := whole.closes plain && !(isTerm && whole.isUnknown plain.stx) && best.all (·.plainFrom != some first)
  let isModule := (whole.command? first).isSome || ["import", "module"].any fun word => slice request.answer first (first + word.length) == word
  return { splices := (best.map (·.splices)).getD #[], stands := isProof || (request.stub.isSome && isModule) }

end Tool.Answer
