import Grader.Compile.Imports

/-!
Writes claims as an .olean for a second kernel to replay. Each has the stub's own statement, and comes with all
that it uses of the submission and the stub. grader/second_kernel.py can only refuse with it.
-/

namespace Tool.SecondKernel
open Lean

/-- Constants go by their index. A `transparent` claim takes its card's place, so that others may compute through it. -/
structure Request where
  module : Name
  header : Wire.Header
  claims : Array Nat
  transparent : Array Nat
  rejected : Array Nat
  olean : String
  deriving FromJson

/-- The environment with one more constant of the submission, and its name if the checker must see it. -/
private def add (request : Request) (pristine : Pristine) (submitted : Walk.Find) (env : Kernel.Environment)
    (info : ConstantInfo) (index : Nat) : Kernel.Environment × Option Name :=
  match info, pristine.stub[info.name]? with
  | .thmInfo claim, some (.thmInfo card) =>
    let name := if request.transparent.contains index then card.name else .num `_claim index
    (addUnchecked env (.thmInfo { card with name, all := [name], value := claim.value }), (some name).filter fun _ => request.claims.contains index)
  | _, _ =>
    let declaration? := (Judge.declaration? submitted info).filter fun _ => !request.rejected.contains index
    ((declaration?.bind (env.addDeclWithoutChecking · |>.toOption)).getD env, none)

/-- The constants under `name` that no import has. -/
private partial def gather (imports : Walk.Find) (env : Kernel.Environment) (found : NameMap ConstantInfo) (name : Name) :
    NameMap ConstantInfo :=
  match env.find? name with
  | none => found
  | some info =>
    if found.contains name || (imports name).isSome then found else
    let block := if let .inductInfo type := info then type.all else []
    (info.getUsedConstantsAsSet.toList ++ block).foldl (gather imports env) (found.insert name info)

/-- Returns the MB that the imports take, which the checker's cap on memory must allow for. -/
def write (imported : Imported) (request : Request) : IO Nat := do
  let mapped ← Process.memory "VmData"
  let pristine ← imported.withStub request.module
  let submitted ← Judge.readSubmitted (← IO.FS.readBinFile dataFile)
  let find := (byName submitted).get?
  let (env, claims) := submitted.zipIdx.foldl (init := (pristine.env, #[])) fun (env, claims) (info, index) =>
    let (env, claim?) := add request pristine find env info index
    (env, claims ++ claim?.toArray)
  let constants := (claims.foldl (gather imported.kernel.find? env) {}).toArray.map (·.2)
  saveModuleData request.olean request.module {
    isModule := false, imports := (importsOf request.header).map ({ module := ·.module })
    constNames := constants.map (·.name), constants, extraConstNames := #[], entries := #[] }
  return mapped / 2 ^ 20

end Tool.SecondKernel
