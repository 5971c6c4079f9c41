import Tool.Judge.Blueprint
import Tool.Compile.Solution
import Tool.Extract.Statement
import Tool.Compile.Compile
import Tool.Judge.Judge
import Tool.Extract.Stub

/-! `fluidlean-tool COMMAND SYSROOT`, with the request on standard input. See `Tool.Protocol`. -/

open Lean Tool

def dispatch (command : String) (request : Json) : IO Json :=
  let call {α} [FromJson α] (run : α → IO Json) := IO.ofExcept (fromJson? request) >>= run
  match command with
  | "headers" => call headers
  | "identifiers" => call identifiers
  | "stub" => call Stub.run
  | "statements" => call statements
  | "axioms" => call Walk.table
  | "compile" => call Compile.run
  | "judge" => call Judge.run
  | "blueprint-statement" => call Blueprint.Statement.run
  | "blueprint-compile" => call Blueprint.Solution.run
  | "blueprint-judge" => call Blueprint.Judge.run
  | _ => throw <| .userError s!"unknown command {command}"

def main (arguments : List String) : IO UInt32 := do
  let [command, sysroot] := arguments | throw <| .userError "usage: fluidlean-tool COMMAND SYSROOT"
  initSearchPath sysroot
  let request ← IO.ofExcept (Json.parse (← (← IO.getStdin).getLine))
  emit <| Json.mkObj [("result", ← dispatch command request)]
  -- Neither wait for cancelled proofs nor free the environment.
  IO.Process.forceExit 0
