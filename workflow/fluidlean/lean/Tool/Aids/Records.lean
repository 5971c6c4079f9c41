import Grader.Common.Records

/-! Made from `fluidlean.scoring.records`, which explains each field. -/

namespace Tool.Wire
open Lean

structure AnswerRequest where
  answer : String
  blocks : Array (Nat × Nat)
  spare : Array (Nat × Nat)
  fenced : Bool
  place : Nat
  stub : Option String
  names : Array Name
  deriving FromJson, ToJson, Inhabited

structure Splice where
  start : Nat
  stop : Nat
  text : String
  origin : Option Nat
  deriving FromJson, ToJson, Inhabited

structure Placement where
  splices : Array Splice
  stands : Bool
  deriving FromJson, ToJson, Inhabited

structure Step where
  tactic : String
  line : Nat
  before : Array String
  after : Array String
  deriving FromJson, ToJson, Inhabited

structure Observation where
  card : String
  named : Array Name
  steps : Array Step
  deriving FromJson, ToJson, Inhabited

structure CitationRequest where
  module : Name
  closure : Array Name
  theorems : Array (String × Array Name)
  deriving FromJson, ToJson, Inhabited

end Tool.Wire
