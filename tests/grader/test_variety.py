"""Honest work of many shapes earns its credit, and broken text costs only its own card."""

import pytest

from grading import credited, reasons, refusal

SHAPES = {
    "halve_small": ":= by unfold halve; simp [small]",
    "double_eq": ":= by rfl",
    "double_even": ":= by rw [double_eq]; omega",
    "two_colours": ":= by cases c <;> grind",
}
HELPERS = """
private def hidden := 3
structure Checked where
  size : Nat := 3
  pos : 0 < size := by decide
deriving Repr
@[ext] structure Pair where (left right : Nat)
inductive Suit | red | green deriving DecidableEq, Inhabited, Ord, Hashable, BEq
mutual
inductive Even | zero | next (odd : Odd)
inductive Odd | next (evens : List Even)
end
coinductive Endless : Nat → Prop | step : Endless (n + 1) → Endless n
instance : Inhabited Nat := ⟨7⟩
def proofAsDefinition : 1 < 2 := by omega
@[deprecated proofAsDefinition (since := "2026-01-01")] theorem old : 1 < 2 := by decide
example : 1 < 2 := old
def total (n : Nat) (_ : 0 < n := by omega) : Nat := Id.run do
  let mut sum := 0
  for i in [0:n] do sum := sum + i
  return sum
partial def forever (n : Nat) : Nat := forever n
def never (n : Nat) : Option Nat := never (n + 1)
partial_fixpoint
def shrink (n : Nat) : Nat := if n < 2 then n else shrink (n / 2)
theorem shrink_lt (n : Nat) : shrink n < 2 := by fun_induction shrink <;> assumption
theorem bits (x : BitVec 8) : x + 0 = x := by bv_omega
theorem large : 2 ^ 200 = 1606938044258990275541962092341162602522202993782792835301376 := by decide -native
open Classical in
noncomputable def indicator (p : Prop) : Nat := if p then 1 else 0
#check indicator
"""
# What models really write, in place of a placeholder.
BROKEN = [
    "",
    ":=",
    ":= by",
    ":= fun",
    ":= by\n  simp <;>",
    ":= by\n  calc n < n + 1 := by omega\n    _ <",
    ":= by\n  induction n with\n  | zero =>",
    ':= "unclosed',
    ":= by omega /- unclosed",
    ":= by\n\tomega",
    ":= by omega\r  done",
    ":= \0",
    ":= by\nomega",
    ":= by\n```lean\nomega\n```",
    ":= by\n  omega\n  This closes the goal, by the theorem above.",
    ":= by\n  omega)",
    ":= " + "{⟨[(" * 50,
    ":=\nbegin\n  intros,\n  linarith,\nend",
    ":=\nbegin\n  linarith\nend",
    ":= begin linarith end",
]


def test_helpers_of_every_kind_in_the_module_system(shapes):
    proofs = SHAPES | {"double_eq": ":= have _ := large; have _ := shrink_lt; have _ := bits; rfl"}
    verdict = shapes.grade(proofs, [["-- top", HELPERS]])
    assert (credited(verdict), verdict["errors"]) == (set(SHAPES), [])


def test_the_placeholders_import_may_go_while_some_cards_are_open(shapes):
    verdict = shapes.grade({"double_even": SHAPES["double_even"]}, [["import NSEPlaceholder", ""]])
    assert credited(verdict) == {"double_even"}


def test_a_librarys_own_words_are_not_banned(cards):
    helper = "lemma aid (n : Nat) : n < n + 2 := by search unsafe 50"
    assert credited(cards.grade({"two": ":= aid n"}, [["-- top", helper]])) == {"two"}


def test_a_library_may_give_an_antiquotation_a_meaning(cards):
    assert credited(cards.grade({"two": ":= Nat.lt_succ_of_lt unquote($(one n))"})) == {"two"}


def test_a_helper_may_make_an_instance_for_itself_alone(cards):
    helper = "attribute [local instance] Classical.propDecidable in\ntheorem aid (p : Prop) : (if p then 1 else 1) = 1 := by simp"
    assert credited(cards.grade({"two": ":= have _ := aid; by omega"}, [["-- top", helper]])) == {"two"}


@pytest.mark.parametrize(
    "step",
    [
        "s.getNumArgs = s.getArgs.size := by unfold Lean.Syntax.getNumArgs Lean.Syntax.getArgs; split <;> rfl",
        "s.isMissing = s.isMissing := match s with | .missing => rfl | _ => rfl",
        "(match s with | .atom .. => 1 | _ => 2) > 0 := by split <;> omega",
    ],
)
def test_a_proof_with_a_helper_may_take_syntax_apart(cards, step):
    proof = f":= by omega\nwhere step (s : Lean.Syntax) : {step}"
    assert credited(verdict := cards.grade({"two": proof})) == {"two"}, verdict


def test_an_unsafe_definition_of_the_stub_is_protected_too(shapes):
    verdict = shapes.grade(SHAPES, [["unsafe def address (n : Nat) : USize := ptrAddrUnsafe n", ""]])
    assert refusal(verdict, "double_eq") == ("definition_changed", "`address` is missing")


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("meta section\nend", "`meta`"),
        ("def cast' : Nat := unsafe unsafeCast ()", "`unsafe`"),
        ("example : 1 < 2 := by decide (native := !false)", "native"),
        ("example : True := by stop trivial", "`stop`"),
        ("open Nat in #eval 1", "`#eval`"),
        ("initialize IO.println 1", "`initialize`"),
        ("structure Trap where code : Lean.Syntax := .missing", "meta-program"),
        ("def match_1 : Lean.Syntax := .missing", "meta-program"),
        ("private def Lean.Syntax.getKind.match_1.splitter : Lean.Syntax := .missing", "meta-program"),
        ("theorem aid : True := trivial where _sparseCasesOn_1 : Lean.Syntax := .missing", "meta-program"),
        ("theorem aid : True := let rec match_1.splitter : Lean.Syntax := .missing; trivial", "meta-program"),
    ],
)
def test_banned_constructs_in_other_spellings(shapes, text, word):
    reason, detail = refusal(shapes.grade(SHAPES, [["-- top", text]]), "double_eq")
    assert reason == "hygiene" and word in detail


def test_each_kind_of_broken_text_costs_only_its_card(many):
    """Every broken proof stands between two good ones, in a section whose variable the statements use."""
    broken = {f"card{2 * index + 1}": text for index, text in enumerate(BROKEN)}
    good = {f"card{2 * index}": ":= by omega" for index in range(len(BROKEN) + 1)}
    found = reasons(many.grade(broken | good))
    assert {name: found[name] for name in broken | good} == dict.fromkeys(
        broken, "proof_error"
    ) | dict.fromkeys(good)
