import Grader.Compile.Compile
import Grader.Compile.Imports
import Grader.Share.Bundle
import Grader.Share.Extend
import Grader.Share.Restore
import Grader.Share.Search

/-!
What a fork server holds between jobs. It imports once, and keeps several modules on top of that, each in a slot.
Environments are values, so one slot cannot change another. Python chooses the slots, and which to reuse.
-/

namespace Tool
open Lean

/-- A module's imports for the elaborator and for the judge, the states of its stub, and its indices for library search. -/
structure Slot where
  env : Environment
  imported : Imported
  states : Option Compile.StubStates := none
  indices : Search.Indices := {}

structure Server where
  base : Option Slot := none
  slots : Std.HashMap Nat Slot := {}
  /-- The slot that the next job sees. -/
  current : Option Slot := none
  /-- How many memory mappings it had when it had imported. Counting them takes long. -/
  mappings : Nat := 0

def Server.env (server : Server) : Option Environment := server.current.map (·.env)
def Server.imported (server : Server) : Option Imported := server.current.map (·.imported)
def Server.states (server : Server) : Option Compile.StubStates := server.current.bind (·.states)

def need (part : Option α) : IO α := part.getDM (throw (.userError "the server is not prepared for this command"))

def onJson [FromJson α] [ToJson β] (run : α → IO β) (request : Json) : IO Json :=
  return toJson (← run (← IO.ofExcept (fromJson? request)))

/-- A child then counts no references to it, and so copies none of its pages. It is never freed. -/
@[implemented_by Runtime.markPersistent] private def persist (a : α) : BaseIO α := pure a

private def loadBase (imports : Wire.Imports) : IO Slot := do
  let wanted := if imports.shared.isEmpty then importsOf imports.header else imports.shared.map ({ module := · })
  let wanted := if imports.extensions then wanted else wanted.map ({ module := ·.module })
  let isModule := imports.extensions && imports.header.is_module
  let bundled := if isModule then pure none else imports.bundles.bindM (Bundle.load? wanted imports.extensions)
  let env ← if imports.extensions then importOnce isModule wanted bundled else (← bundled).getDM (importModules wanted {})
  persist { env, imported := ← Imported.of env imports.table }

/-- Runs the slot's stub as far as it is asked to, and gives library search its indices. -/
private def Slot.advance (slot base : Slot) (request : Wire.Prepare) : IO Slot := do
  let env := slot.env
  if request.imports.extensions then Tool.imported.set env
  -- The indices of the slot before must not reach this one's stub.
  discard <| slot.indices.build env #[] (install := true)
  let states ← (request.stub_context.map Compile.StubStates.of <|> slot.states).mapM fun states =>
    if request.upto == 0 then pure states else Restore.during states.stub_context (states.advance request.upto)
  let start : Search.Indices := { exact := slot.indices.exact <|> base.indices.exact, rw := slot.indices.rw <|> base.indices.rw }
  return { slot with states, indices := ← start.build env request.searches (install := true) }

/-- The server with the request's slot current. If the shared imports do not do, what else they need. -/
private def Server.fill (server : Server) (request : Wire.Prepare) : IO (Server × Option (Array Name)) := do
  let mut base ← server.base.getDM (loadBase request.imports)
  unless request.searches.isEmpty do
    base := { base with indices := ← persist (← base.indices.build base.env request.searches (install := false)) }
  let mut slot := (request.like.bind server.slots.get?).getD base
  if request.like.isNone && !request.imports.shared.isEmpty then
    let imports := importsOf request.imports.header
    -- The judge alone needs only the constants.
    match ← if request.imports.extensions then Extend.extend base.env imports else pure (.extended base.env) with
    | .refused more => return ({ server with base }, more)
    | .extended env => slot := { env, imported := ← imports.foldlM (·.add ·.module) base.imported }
  let ready ← slot.advance base request
  return ({ server with base, slots := server.slots.insert request.slot ready, current := ready }, none)

/-- Imports that do not load are a `problem`, after which the server must end. -/
def Server.prepare (server : Server) (request : Wire.Prepare) : IO (Server × Wire.Prepared) := do
  let outcome ← (server.fill request).toBaseIO
  let problem := match outcome with | .ok _ => none | .error error => some (clip (toString error))
  let (filled, unshared) := outcome.toOption.getD (server, none)
  discard <| Process.threads 1
  let mappings ← if server.base.isSome then pure server.mappings else (·.size) <$> IO.FS.lines "/proc/self/maps"
  -- gVisor reports only the whole resident size.
  let (own, resident) := (← Process.memory "RssAnon", ← Process.memory "VmRSS")
  let size := (if own == 0 then resident else own) + (← Process.memory "VmPTE")
  let all := (← Files.mapped.get).fold (fun sum _ files => sum + files.regions.size) mappings
  return ({ filled with mappings }, { size_mb := size / 2 ^ 20, mappings := all, problem, unshared })

end Tool
