import Grader.Map.Solution
import Grader.Share.Graph
import Grader.Share.Server
import Tool.Aids.Answer
import Tool.Aids.Commands
import Tool.Aids.Digest
import Tool.Aids.Observe
import Tool.Aids.SecondKernel
import Tool.Extract.Recheck
import Tool.Extract.Statement
import Tool.Extract.Stub
import Tool.Probe.Goals
import Tool.Probe.Lookup

/-!
`fluidlean-tool SYSROOT` is a fork server. It loads imports and runs stubs itself, and never reads any other
request: each goes to a child that it forks, and that ends with its job. It has one child at a time.
-/

open Lean Tool

def dispatch (server : Server) (command : String) (request : Json) : IO Json := do
  let call {α β} [FromJson α] [ToJson β] (run : α → IO β) := do return toJson (← run (← IO.ofExcept (fromJson? request)))
  let need {α} (part : Option α) := part.getDM (throw (IO.userError s!"the server is not prepared for {command}") : IO α)
  match command with
  | "judge" => call (Judge.run (← need server.imported))
  | "axioms" => call Walk.table
  -- The rest can grant no credit.
  | "header" => call readHeader
  | "compile" => call (Compile.run (← need server.states) {})
  | "map-solution" => call (Map.solution (← need server.imported))
  | "answer" => call (Answer.run (← need server.states))
  | "disproof" => call (Answer.disproof (← need server.states))
  | "commands" => call (Commands.run (← need server.states))
  | "write-claims" => call (SecondKernel.write (← need server.imported))
  | "compile-observed" => call (Compile.run (← need server.states) (Observe.layers false))
  | "compile-stepped" => call (Compile.run (← need server.states) (Observe.layers true))
  | "compile-unvetted" => call (Compile.run (← need server.states) Observe.unvetted)
  | "citations" => call (Observe.citations (← need server.env) (← need server.imported))
  | "probe-goals" => call (Probe.goals (← need server.states))
  | "probe-info" => call (Probe.info (← need server.states))
  | "probe-words" => call (Probe.byWords (← need server.states))
  | "probe-shape" => call (Probe.byShape (← need server.states))
  | "digest-imports" => call (digestImports (← need server.env) (← need server.imported))
  | "digest-stub" => call (digestStub (← need server.states))
  | "import-graph" => call importGraph
  | "headers" => call headers
  | "identifiers" => call identifiers
  | "theorems" => call Theorems.run
  | "stub" => call Stub.run
  | "statements" => call statements
  | "blueprint-statement" => call Blueprint.Statement.run
  | "recheck" => call Recheck.run
  | _ => throw <| .userError s!"unknown command {command}"

def readJob : IO (Job × Json) := do
  let handle ← IO.FS.Handle.mk requestFile .read
  let (job, request) := (← handle.getLine, ← handle.getLine)
  IO.ofExcept do return (← fromJson? (← Json.parse job), ← Json.parse request)

def child (server : Server) : IO Unit := do
  try
    let (job, request) ← readJob
    discard <| Process.threads job.threads.toUInt32
    Process.caps.set (job.caps.map (·, false))
    emit <| Json.mkObj [("result", ← dispatch server job.command request)]
  catch error => emit <| Json.mkObj [("fault", toString error)]
  -- Neither wait for cancelled proofs nor free the environment.
  IO.Process.forceExit 0

def main (arguments : List String) : IO UInt32 := do
  let [sysroot] := arguments | throw <| .userError "usage: fluidlean-tool SYSROOT"
  initSearchPath sysroot
  if (← Process.begin) != 0 then return 1
  let mut server : Server := {}
  repeat
    if (← Process.receive) == 'f'.toNat.toUInt32 then
      if (← Process.fork) == 1 then child server
    else
      let (next, prepared) ← server.prepare (← IO.ofExcept (fromJson? (← readJob).2))
      server := next
      emit <| Json.mkObj [("result", toJson prepared)]
      discard <| Process.reply 0 prepared.problem.isSome.toUInt32
  return 0
