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

/-! The tool's commands that can grant no credit. Main.lean has the others. -/

namespace Tool
open Lean

def otherCommand (server : Server) (command : String) (request : Json) : IO Json := do
  let call {α β} [FromJson α] [ToJson β] (run : α → IO β) := onJson run request
  match command with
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

end Tool
