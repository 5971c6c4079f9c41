import Grader.Common.Fingerprint

/-!
Lets constants that were compiled apart stand in one environment. A solution need not import its card,
so it may restate the card's definitions, or give a helper a name that the card's imports use.
The kernel checks whatever comes out.
-/

namespace Tool.Blueprint.Merge
open Lean

/-- Visits each node of the term's graph once. `Expr.replace` cannot change the type of a projection. -/
private partial def renameTerm (rename : Name → Name) (term : Expr) : StateM (ExprStructMap Expr) Expr := do
  if let some done := (← get)[ExprStructEq.mk term]? then return done
  let visit := renameTerm rename
  let done ← match term with
    | .const name levels => pure (.const (rename name) levels)
    | .proj type index inner => pure (.proj (rename type) index (← visit inner))
    | .app function argument => pure (.app (← visit function) (← visit argument))
    | .lam name type body info => pure (.lam name (← visit type) (← visit body) info)
    | .forallE name type body info => pure (.forallE name (← visit type) (← visit body) info)
    | .letE name type value body plain => pure (.letE name (← visit type) (← visit value) (← visit body) plain)
    | .mdata _ inner => visit inner
    | other => pure other
  modify (·.insert term done)
  return done

private def renameConstant (rename : Name → Name) (info : ConstantInfo) : ConstantInfo :=
  let term (e : Expr) := (renameTerm rename e).run' {} |>.run
  let toConstantVal := { info.toConstantVal with name := rename info.name, type := term info.type }
  match info with
  | .thmInfo v => .thmInfo { v with toConstantVal, value := term v.value }
  | .defnInfo v => .defnInfo { v with toConstantVal, value := term v.value }
  | .opaqueInfo v => .opaqueInfo { v with toConstantVal, value := term v.value }
  | .axiomInfo v => .axiomInfo { v with toConstantVal }
  | .inductInfo v => .inductInfo { v with toConstantVal, all := v.all.map rename, ctors := v.ctors.map rename }
  | .ctorInfo v => .ctorInfo { v with toConstantVal, induct := rename v.induct }
  | .recInfo v => .recInfo { v with toConstantVal, all := v.all.map rename }
  | .quotInfo _ => info

/--
Prepares `constants` for replay on top of `env`, and says what each is called then. One that restates a
definition or a type of `env` becomes that one. Any other whose name is taken moves below `mark`: a
theorem always does, since it may rest on other things than its namesake.
-/
def apart (mark : Name) (env : Kernel.Environment) (constants : Array ConstantInfo) :
    IO (Array ConstantInfo × (Name → Name)) := do
  let own : Std.HashMap Name ConstantInfo := constants.foldl (fun all info => all.insertIfNew info.name info) {}
  let taken := own.keysArray.filter (env.find? · |>.isSome)
  let (proofs, others) := taken.partition (own[·]? matches some (.thmInfo _) | some (.axiomInfo _))
  let prints (find : Name → Option ConstantInfo) :=
    Fingerprint.run { find, deep := own.contains, spell := toString } others
  let same := (← prints fun name => own[name]? <|> env.find? name).zipWith (·.hash.data == ·.hash.data)
    (← prints env.find?)
  let clashing := Std.HashSet.ofArray (proofs ++ (others.zip same).filterMap fun (name, same) =>
    if same then none else some name)
  -- A block of inductive types moves as one, with its constructors and recursors.
  let blockOf (name : Name) : List Name := match own[name]? with
    | some (.inductInfo v) => v.all
    | some (.recInfo v) => v.all
    | some (.ctorInfo v) => if let some (.inductInfo type) := own[v.induct]? then type.all else []
    | _ => []
  let rename (name : Name) :=
    if (name :: blockOf name).any clashing.contains then mark.appendCore name else name
  let unique := own.valuesArray.qsort (·.name.lt ·.name)
  return (if clashing.isEmpty then unique else unique.map (renameConstant rename), rename)

end Tool.Blueprint.Merge
