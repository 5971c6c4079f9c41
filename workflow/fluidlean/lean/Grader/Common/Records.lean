import Judge.Records

/-! Made from `fluidlean.grader.records`, which explains each field. -/

namespace Tool.Wire
open Lean

structure Header where
  is_module : Bool
  imports : Array String
  deriving FromJson, ToJson, Inhabited

structure Imports where
  header : Header
  extensions : Bool
  table : Option String
  shared : Array Name
  bundles : Option String
  deriving FromJson, ToJson, Inhabited

structure PristineCard where
  name : String
  written : String
  axiom_name : String
  command : String
  deriving FromJson, ToJson, Inhabited

structure StubContext where
  module : Name
  file : String
  stub : String
  options : Array (Name × String)
  cards : Array PristineCard
  digests : Array String
  commands : Array String
  settable : Array String
  max_depth : Nat
  deriving FromJson, ToJson, Inhabited

structure Prepare where
  imports : Imports
  stub_context : Option StubContext
  upto : Nat
  searches : Array String
  slot : Nat
  like : Option Nat
  deriving FromJson, ToJson, Inhabited

structure Prepared where
  size_mb : Nat
  mappings : Nat
  problem : Option String
  unshared : Option (Array Name)
  deriving FromJson, ToJson, Inhabited

structure ImportRule where
  original : Header
  closure : Array Name
  external : Array Name
  roots : Array Name
  barred : Array Name
  deriving FromJson, ToJson, Inhabited

structure HeaderRequest where
  source : String
  rule : Option ImportRule
  deriving FromJson, ToJson, Inhabited

structure HeaderReport where
  header : Header
  modules : Array String
  problem : Option String
  deriving FromJson, ToJson, Inhabited

structure CompareRequest where
  definitions : Array String
  axiom_prefix : Name
  disprovable : Option String
  deriving FromJson, ToJson, Inhabited

structure CompileRequest where
  source : String
  upto : Nat
  window : Nat
  runaways : Array Nat
  give_up_at : Option Nat
  patience_ms : Nat
  heartbeats : Option Nat
  olean : Option String
  compare : Option CompareRequest
  deriving FromJson, ToJson, Inhabited

structure Message where
  line : Nat
  column : Nat
  severity : String
  text : String
  deriving FromJson, ToJson, Inhabited

structure Failure where
  reason : String
  pos : Nat
  cards : Array String
  declares : Array String
  messages : Array Message
  deriving FromJson, ToJson, Inhabited

structure Theorem where
  name : String
  line : Nat
  proof : Nat × Nat
  untouched : Bool
  deriving FromJson, ToJson, Inhabited

structure Found where
  name : String
  intact : Bool
  strangers : Array String
  axioms : Array Leaf
  deriving FromJson, ToJson, Inhabited

structure Comparison where
  cards : Array Found
  changed : Array String
  missing : Array String
  claims : Nat
  deriving FromJson, ToJson, Inhabited

structure Suggestion where
  start : Nat
  stop : Nat
  text : String
  deriving FromJson, ToJson, Inhabited

structure Report where
  failures : Array Failure
  theorems : Array Theorem
  tied : Array String
  observed : Array String
  suggestions : Array Suggestion
  comparison : Comparison
  deriving FromJson, ToJson, Inhabited

structure SolutionRequest where
  card : Name
  declares : String
  solution : Name
  sizes : Array Nat
  deriving FromJson, ToJson, Inhabited

end Tool.Wire
