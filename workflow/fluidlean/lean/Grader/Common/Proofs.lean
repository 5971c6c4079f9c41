import Lean

/-!
Telling proofs from data by the types of constants alone. The answer does not depend on where a subterm
stands, so it can be cached on a term's graph. It never calls data a proof; a proof that it misses is
merely compared as written.
-/

namespace Tool.Proofs
open Lean

variable (find : Name → Option ConstantInfo)

private def typeOf? (head : Expr) : Option Expr := do
  let .const name levels := head | none
  return (← find name).instantiateTypeLevelParams levels

/-- Whether a function of this type gives a proposition after `arity` arguments. -/
private def givesProp (type : Expr) (arity : Nat) : (fuel : Nat) → Bool
  | 0 => false
  | fuel + 1 =>
    match type.consumeMData, arity with
    | .forallE _ _ body _, arity + 1 => givesProp body arity fuel
    | .sort level, 0 => level.normalize.isZero
    | type, _ =>
      match type.getAppFn with
      | .const name levels =>
        match find name with
        | some (.defnInfo v) =>
          givesProp ((v.value.instantiateLevelParams v.levelParams levels).beta type.getAppArgs) arity fuel
        | _ => false
      | _ => false

/-- Whether `type` is a proposition, under binders whose types are `context`, innermost first. -/
def isProposition (context : List Expr) : (type : Expr) → Bool
  | .forallE _ domain body _ => isProposition (domain :: context) body
  | .letE _ domain _ body _ => isProposition (domain :: context) body
  | .mdata _ inner => isProposition context inner
  | type =>
    let headType? := match type.getAppFn with
      | .bvar i => context[i]?
      | head => typeOf? find head
    headType?.any (givesProp find · type.getAppNumArgs 512)

/-- What a constant's type says about its applications. -/
structure Shape where
  isProof : Bool := false
  proofArguments : Array Bool := #[]

private def proofBinders (context : List Expr) (found : Array Bool) : Expr → Array Bool
  | .forallE _ domain body _ =>
    proofBinders (domain :: context) (found.push (isProposition find context domain)) body
  | _ => found

def shape (head : Expr) : Shape :=
  if (head.constName?.bind find).any (· matches .thmInfo _) then { isProof := true } else
  match typeOf? find head with
  | some type => { isProof := isProposition find [] type, proofArguments := proofBinders find [] #[] type }
  | none => {}

end Tool.Proofs
