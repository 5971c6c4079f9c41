import Grader.Common.Protocol

/-! Lean's frontend, one command at a time, so that each can be inspected before it runs. -/

namespace Tool
open Lean Elab

abbrev Input := Parser.InputContext

/-- Python has already turned CRLF into LF. Positions are offsets into the UTF-8 bytes. -/
def input (text : String) (fileName := "<input>") : Input :=
  Parser.mkInputContext text fileName (normalizeLineEndings := false)

def slice (text : String) (start stop : Nat) : String := String.Pos.Raw.extract text ⟨start⟩ ⟨stop⟩
def charAt (text : String) (pos : Nat) : Char := String.Pos.Raw.get text ⟨pos⟩
def startOf (stx : Syntax) : Nat := (stx.getPos?.getD 0).byteIdx
def stopOf (stx : Syntax) : Nat := (stx.getTailPos?.getD 0).byteIdx
def textOf (text : String) (stx : Syntax) : String := slice text (startOf stx) (stopOf stx)
def lineAt (file : Input) (pos : Nat) : Nat := (file.fileMap.toPosition ⟨pos⟩).line
def columnAt (file : Input) (pos : Nat) : Nat := (file.fileMap.toPosition ⟨pos⟩).column

def errorsIn (log : MessageLog) : Array Message := log.toArray.filter (·.severity matches .error)

def Problem.of (error : Message) : IO Problem :=
  return { line := error.pos.line, message := clip (← error.data.toString) }

structure Header where
  stx : Syntax
  isModule : Bool
  imports : Array Import
  /-- Where the first command starts. -/
  next : Nat

def parseHeader (file : Input) : IO (Except Problem Header) := do
  let (stx, state, log) ← Parser.parseHeader file
  if let some error := (errorsIn log)[0]? then return .error (← Problem.of error)
  return .ok {
    stx, isModule := HeaderSyntax.isModule stx, imports := HeaderSyntax.imports stx
    next := state.pos.byteIdx }

/-- An import as it is written. -/
def importText (header : Header) (entry : Import) : String :=
  (if header.isModule && entry.isExported then "public " else "") ++ (if entry.isMeta then "meta " else "")
    ++ "import " ++ (if entry.importAll then "all " else "") ++ toString entry.module

/-- What this process, or its fork server, has imported. -/
initialize imported : IO.Ref (Option Environment) ← IO.mkRef none

/-- Loads the imports as `lean` does, unless `bundled` can. Their initializers can run only once, so a process has only one set. -/
def importOnce (isModule : Bool) (imports : Array Import) (bundled : IO (Option Environment) := pure none) : IO Environment := do
  if let some env ← imported.get then
    if env.header.imports == imports && env.header.isModule == isModule then return env
    throw <| .userError "this process has loaded other imports"
  unsafe enableInitializersExecution
  let env ← (← bundled).getDM <| importModules imports {} (trustLevel := 1024) (leakEnv := true) (loadExts := true)
    (level := if isModule then .exported else .private)
  Command.lintersRef.set #[]
  imported.set env
  return env

/-- The state after the header, with linters and info trees off: nothing reads their output. -/
def load (module : Name) (header : Header) (options : Array (Name × String)) : IO Command.State := do
  let env ← importOnce header.isModule header.imports
  let raw := options.foldl (init := ({} : Options)) fun all (name, value) => all.set name value
  let options := (Elab.async.set (← Language.Lean.reparseOptions raw) true).set
    `internal.cmdlineSnapshots true
  return { Command.mkState (env.setMainModule module) {} options with infoState.enabled := false }

def namespaceOf (state : Command.State) : Name := state.scopes.head!.currNamespace

def parserContext (state : Command.State) : Parser.ParserModuleContext :=
  let scope := state.scopes.head!
  { env := state.env, options := scope.opts, currNamespace := scope.currNamespace,
    openDecls := scope.openDecls }

def setOption (state : Command.State) (name : Name) (value : Bool) : Command.State :=
  { state with scopes := state.scopes.map fun scope => { scope with opts := scope.opts.set name value } }

structure Parsed where
  stx : Syntax
  /-- Where the next command starts, past white space and comments. -/
  next : Nat
  error? : Option Message

def parse (file : Input) (state : Command.State) (pos : Nat) : Parsed :=
  let (stx, after, log) := Parser.parseCommand file (parserContext state) { pos := ⟨pos⟩ } {}
  { stx, next := after.pos.byteIdx, error? := (errorsIn log)[0]? }

/-- Runs one of Lean's parsers at `pos`, and says where it stopped if it succeeded. -/
def advance (parser : Parser.ParserFn) (file : Input) (context : Parser.ParserModuleContext)
    (pos : Nat) : Option Nat :=
  let state := parser.run file context (Parser.getTokenTable context.env)
    ((Parser.mkParserState file.fileMap.source).setPos ⟨pos⟩)
  if state.hasError then none else some state.pos.byteIdx

/-- Starts a command. Its proofs may still be running when this returns: `finish` waits for them. -/
def start (file : Input) (state : Command.State) (stx : Syntax)
    (cancelTk? : Option IO.CancelToken := none) : IO Command.State := do
  let ref ← IO.mkRef { state with messages := {}, traceState := {}, snapshotTasks := #[] }
  let context : Command.Context :=
    { fileName := file.fileName, fileMap := file.fileMap, cmdPos := ⟨startOf stx⟩, snap? := none, cancelTk? }
  let (_, outcome) ← IO.FS.withIsolatedStreams <| EIO.toBaseIO <|
    (withLogging (Command.elabCommandTopLevel stx) : Command.CommandElabM Unit) context ref
  let after ← ref.get
  let .error exception := outcome | return after
  let error : Message :=
    { fileName := file.fileName, pos := file.fileMap.toPosition ⟨startOf stx⟩, data := exception.toMessageData }
  return { after with messages := after.messages.add error }

/-- Waits for the command that gave `state`, and returns all that it said. -/
def messagesOf (state : Command.State) : IO MessageLog := do
  let mut log := state.messages
  for task in state.snapshotTasks do
    for snapshot in (← IO.wait task.task).getAll do log := log ++ snapshot.diagnostics.msgLog
  return log

/-- Waits for the command that gave `state`, and returns its errors. -/
def finish (state : Command.State) : IO (Array Message) := errorsIn <$> messagesOf state

/-- The constants that the module has declared so far. -/
def localConstants (env : Environment) : Array ConstantInfo :=
  env.toKernelEnv.constants.foldStage2 (fun all _ info => all.push info) #[]

end Tool
