import Lean

/-!
How Python talks to the tool: one JSON request on standard input, then JSON lines on standard output.
`{"step": kind, "at": place}` comes before each piece of work that may run away, so that the watchdog
knows what to blame. `{"result": …}` is the last line.
-/

namespace Tool
open Lean

def emit (line : Json) : IO Unit := do
  let out ← IO.getStdout
  out.putStrLn line.compress
  out.flush

def step [ToJson α] (kind : String) (place : α) : IO Unit :=
  emit <| Json.mkObj [("step", kind), ("at", toJson place)]

/-- A constant's name as a user would type it, without a private prefix. -/
def userName (name : Name) : String := toString ((privateToUserName? name).getD name)

/-- Lean's message, cut to a length that an agent can read. -/
def clip (text : String) : String :=
  if text.length ≤ 2000 then text else String.ofList (text.toList.take 2000) ++ " …"

/-- Something that went wrong at a line of a file. -/
structure Problem where
  line : Nat
  message : String
  deriving ToJson, Inhabited

end Tool
