import Lean

/-!
How constants get from the process that ran a submission to the judge. An .olean is mapped into memory
unchecked, so a forged one can mislead the kernel. Here every term is rebuilt by its constructors, and
no bytes can give anything but well-formed constants or an error.

Names, levels and terms are written depth first, and by number when they recur.
-/

namespace Tool.Export
open Lean

namespace Write

structure State where
  bytes : ByteArray := .empty
  names : Std.HashMap Name Nat := {}
  levels : Std.HashMap Level Nat := {}
  /-- By address: the constants keep their nodes alive. -/
  terms : Std.HashMap USize Nat := {}

abbrev M := StateRefT State IO

partial def number (n : Nat) : M Unit := do
  modify fun s => { s with bytes := s.bytes.push (if n < 128 then n else n % 128 + 128).toUInt8 }
  if n ≥ 128 then number (n / 128)

def flag (value : Bool) : M Unit := number value.toNat

def text (value : String) : M Unit := do
  number value.utf8ByteSize
  modify fun s => { s with bytes := s.bytes ++ value.toUTF8 }

def list (item : α → M Unit) (items : List α) : M Unit := do
  number items.length
  items.forM item

def name (value : Name) : M Unit := do
  if let some index := (← get).names[value]? then number 0; return ← number index
  match value with
  | .anonymous => number 1
  | .str parent part => number 2; name parent; text part
  | .num parent part => number 3; name parent; number part
  modify fun s => { s with names := s.names.insert value s.names.size }

def level (value : Level) : M Unit := do
  if let some index := (← get).levels[value]? then number 0; return ← number index
  match value with
  | .zero => number 1
  | .succ inner => number 2; level inner
  | .max left right => number 3; level left; level right
  | .imax left right => number 4; level left; level right
  | .param parameter => number 5; name parameter
  | .mvar _ => number 6
  modify fun s => { s with levels := s.levels.insert value s.levels.size }

partial def term (value : Expr) : M Unit := do
  let address := unsafe ptrAddrUnsafe value
  if let some index := (← get).terms[address]? then number 0; return ← number index
  match value with
  | .bvar index => number 1; number index
  | .sort height => number 2; level height
  | .const constant levels => number 3; name constant; list level levels
  | .app function argument => number 4; term function; term argument
  | .lam binder type body _ => number 5; name binder; term type; term body
  | .forallE binder type body _ => number 6; name binder; term type; term body
  | .letE binder type bound body _ => number 7; name binder; term type; term bound; term body
  | .lit (.natVal literal) => number 8; number literal
  | .lit (.strVal literal) => number 9; text literal
  | .proj type index inner => number 10; name type; number index; term inner
  | .mdata _ inner => number 11; term inner
  | _ => number 12
  modify fun s => { s with terms := s.terms.insert address s.terms.size }

/-- Only what replay needs. The kernel makes constructors and recursors itself. -/
def constant (info : ConstantInfo) : M Unit := do
  name info.name; list name info.levelParams; term info.type; flag (info.isUnsafe || info.isPartial)
  match info with
  | .thmInfo v => number 0; term v.value
  | .defnInfo v =>
    number 1; term v.value
    number (match v.hints with | .opaque => 0 | .abbrev => 1 | .regular height => height.toNat + 2)
  | .opaqueInfo v => number 2; term v.value
  | .inductInfo v => number 3; number v.numParams; list name v.all; list name v.ctors
  | .ctorInfo v => number 4; name v.induct
  | .recInfo v => number 5; list name v.all
  | .axiomInfo _ | .quotInfo _ => number 6

end Write

namespace Read

structure State where
  pos : Nat := 0
  names : Array Name := #[]
  levels : Array Level := #[]
  terms : Array Expr := #[]

abbrev M := ReaderT ByteArray (StateRefT State IO)

def present (value? : Option α) : M α := value?.elim (throw <| .userError "the export is malformed") pure

partial def number (scale := 1) (sum := 0) : M Nat := do
  let pos ← modifyGet fun s => (s.pos, { s with pos := s.pos + 1 })
  let byte := (← present (← read)[pos]?).toNat
  if byte < 128 then return sum + scale * byte else number (scale * 128) (sum + scale * (byte - 128))

def text : M String := do
  let size ← number
  let pos ← modifyGet fun s => (s.pos, { s with pos := s.pos + size })
  if pos + size > (← read).size then present none
  present (String.fromUTF8? ((← read).extract pos (pos + size)))

def list (item : M α) : M (List α) := do
  let mut items := #[]
  for _ in [:← number] do items := items.push (← item)
  return items.toList

/-- A number that refers to an item of `table`, or a new item, which `fresh` reads and `keep` adds. -/
@[inline] def shared (table : State → Array α) (keep : State → α → State) (fresh : Nat → M α) : M α := do
  let tag ← number
  if tag == 0 then
    let index ← number
    return ← present (table (← get))[index]?
  let value ← fresh tag
  modify (keep · value)
  return value

partial def name : M Name :=
  shared (·.names) (fun s value => { s with names := s.names.push value }) fun
    | 1 => pure .anonymous
    | 2 => return .str (← name) (← text)
    | 3 => return .num (← name) (← number)
    | _ => present none

partial def level : M Level :=
  shared (·.levels) (fun s value => { s with levels := s.levels.push value }) fun
    | 1 => pure .zero
    | 2 => return .succ (← level)
    | 3 => return .max (← level) (← level)
    | 4 => return .imax (← level) (← level)
    | 5 => return .param (← name)
    | 6 => pure (.mvar default)
    | _ => present none

/-- An index of a variable or a field. Lean keeps these in a machine word, or less. -/
def index : M Nat := do present ((some (← number)).filter (· < 2 ^ 20 - 1))

partial def term : M Expr :=
  shared (·.terms) (fun s value => { s with terms := s.terms.push value }) fun
    | 1 => return .bvar (← index)
    | 2 => return .sort (← level)
    | 3 => return .const (← name) (← list level)
    | 4 => return .app (← term) (← term)
    | 5 => return .lam (← name) (← term) (← term) .default
    | 6 => return .forallE (← name) (← term) (← term) .default
    | 7 => return .letE (← name) (← term) (← term) (← term) false
    | 8 => return .lit (.natVal (← number))
    | 9 => return .lit (.strVal (← text))
    | 10 => return .proj (← name) (← index) (← term)
    | 11 => return .mdata {} (← term)
    | 12 => pure (.mvar default)
    | _ => present none

def constant : M ConstantInfo := do
  let toConstantVal : ConstantVal := { name := ← name, levelParams := ← list name, type := ← term }
  let isUnsafe := (← number) != 0
  match ← number with
  | 0 => return .thmInfo { toConstantVal, value := ← term }
  | 1 =>
    let value ← term
    let hints := match ← number with | 0 => .opaque | 1 => .abbrev | height + 2 => .regular height.toUInt32
    return .defnInfo { toConstantVal, value, hints, safety := if isUnsafe then .unsafe else .safe }
  | 2 => return .opaqueInfo { toConstantVal, isUnsafe, value := ← term }
  | 3 =>
    return .inductInfo { (default : InductiveVal) with
      toConstantVal, isUnsafe, numParams := ← index, all := ← list name, ctors := ← list name }
  | 4 => return .ctorInfo { (default : ConstructorVal) with toConstantVal, isUnsafe, induct := ← name }
  | 5 => return .recInfo { (default : RecursorVal) with toConstantVal, isUnsafe, all := ← list name }
  | 6 => return .axiomInfo { toConstantVal, isUnsafe }
  | _ => present none

end Read

def write (constants : Array ConstantInfo) : IO ByteArray := do
  return (← (Write.list Write.constant constants.toList).run {}).2.bytes

def read (bytes : ByteArray) : IO (Array ConstantInfo) :=
  List.toArray <$> ((Read.list Read.constant).run bytes).run' {}

end Tool.Export
