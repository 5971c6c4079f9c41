import Tool.Dispatch

/-!
`fluidlean-tool SYSROOT` is a fork server. It loads imports and runs stubs itself, and never reads any other
request: each goes to a child that it forks, and that ends with its job. It has one child at a time.
-/

open Lean Tool

def dispatch (server : Server) (command : String) (request : Json) : IO Json := do
  match command with
  | "judge" => onJson (Judge.run (← need server.imported)) request
  | "axioms" => onJson Walk.table request
  | "bundle" => onJson Bundle.write request
  | _ => otherCommand server command request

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
