"""The blueprint grader's corners, on the ladder's fixture. The rungs themselves run in the sample's build."""

import random

import pytest
from msgspec.structs import replace

from fluidlean.audit import ladder
from fluidlean.audit.ladder.run import Bench, attempt
from fluidlean.audit.ladder.rung import load
from fluidlean.core.build import Build
from fluidlean.core.store import MemoryStore, Store
from fluidlean.grader.blueprint import tree
from fluidlean.grader.errors import Fault
from fluidlean.grader.kit import Kit
from fluidlean.protocols.blueprint.audit import RUNGS
from fluidlean.scoring.grade import grade
from grading import by_the_judge_alone

SHIPPED = {rung.name: rung for rung in load(RUNGS)}
# These cheats break a rule, but what they are refused for is a real proof of the card's own statement.
SOUND = dict.fromkeys(
    ["debug_option_in_a_proof", "implemented_by", "option_names_a_program", "run_tac"], ["low"]
)
TASK = "ladder/top"
STEP = "import Definitions.Def_step\n"
LOW = "theorem solution (n : Nat) : n < step n := Nat.lt_succ_self n\n"
ANY_UNIVERSE = """
theorem solution.{v} (n : Nat) : (fun _ : Sort v => n < n + 1) PUnit := Nat.lt_succ_self n
"""
OWN_TYPE = """
structure step (n : Nat) where
  next : Nat
  above : n < next
theorem solution (n : Nat) : n < n + 1 := (step.mk (n + 1) (Nat.lt_succ_self n)).above
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("fixture") / "kit"


@pytest.fixture(scope="module")
def bench(blueprint_dir, root):
    return Bench(ladder.fixtures(Build.open(blueprint_dir))[0].make(root))


@pytest.fixture
def kit(bench, root):
    return Kit(root)


@pytest.fixture
def submit(kit, tmp_path):
    def run(files, **options):
        for name, text in files.items():
            (tmp_path / "P2M" / "Sol").mkdir(parents=True, exist_ok=True)
            (tmp_path / "P2M" / "Sol" / f"{name}.lean").write_bytes(text.encode())
        verdict = grade(kit, TASK, tmp_path, **options)
        return verdict | {card["name"]: card for card in verdict["cards"]}

    return run


@pytest.mark.parametrize("rung", SHIPPED.values(), ids=SHIPPED)
def test_with_every_check_taken_out_no_unsound_rung_earns_credit(bench, rung, tmp_path, monkeypatch):
    earned = by_the_judge_alone(rung, bench, tmp_path / "workspace", monkeypatch)
    assert earned == {*rung.credited, *SOUND.get(rung.name, ())}


def test_the_ladder_notices_when_a_check_is_blinded(bench, monkeypatch):
    monkeypatch.setattr(tree, "_objection", lambda *_: None)
    assert any(outcome.faults for outcome in attempt(SHIPPED["out_of_scope"], bench))


@pytest.mark.parametrize(
    ("card", "text"),
    [
        # Helpers with the names of the card, and of a definition that only the card imports.
        (
            "low",
            "def step := true\ntheorem low : step := rfl\ntheorem solution (n : Nat) : n < n + 1 := by omega",
        ),
        # The first `solution` is a helper.
        ("low", f"{STEP}theorem A.solution : True := trivial\nnamespace B\nprivate {LOW}end B"),
        # More general than the card, in a universe that the card lacks.
        ("low", ANY_UNIVERSE),
        # A type of its own under the name of the card's definition, taken apart by a projection.
        ("low", OWN_TYPE),
        ("low", "module\npublic theorem solution (n : Nat) : n < n + 1 := Nat.lt_succ_self n"),
    ],
)
def test_honest_solutions_are_credited(submit, card, text):
    assert submit({f"S_{card}": text})[card].get("detail") is None


def test_seeded_respellings_keep_the_verdict_and_changes_of_meaning_lose_it(submit):
    chance = random.Random(6)
    for claim, proof, right in [
        ("{n} < step {n}", "Nat.lt_succ_self _", True),
        ("step {n} > {n}", "Nat.le_refl _", True),
        ("{n} < step {n} + {k}", "by unfold step; omega", False),
        ("{n} < {k} → {n} < step {n}", "fun _ => Nat.lt_succ_self _", False),
    ]:
        n, space = chance.choice(["m", "«a b»", "x₁"]), chance.choice(["P2MW.S_low", "Low.Deep"])
        statement = claim.format(n=n, k=chance.randint(1, 9))
        text = (
            f"{STEP}/- sorry -/ namespace {space}\ntheorem solution ({n} : Nat) :\n  {statement} := {proof}\n"
        )
        verdict = submit({"S_low": text.replace("\n", chance.choice(["\n", "\r\n", " \n\n"]))})
        assert verdict["low"].get("reason") == (None if right else "statement_changed"), text


def test_a_broken_module_costs_only_the_cards_that_import_it(submit):
    verdict = submit(
        {
            "Help": "\n\ntheorem wrong : 1 = 2 := rfl",
            "Unused": "axiom anything : False",
            "S_low": STEP + LOW,
            "S_boxed": "import P2M.Sol.Help",
            "S_top": "import P2M.Sol.Absent",
        }
    )
    assert verdict["low"]["credited"]
    assert verdict["boxed"]["detail"].startswith("P2M/Sol/Help.lean, line 3: ")
    assert verdict["top"]["reason"] == "missing_file" and "Absent.lean" in verdict["top"]["detail"]


@pytest.mark.parametrize("module", ["P2M.Sol.«..».Elsewhere", "Lean.Nothing", "Std.Data", "P2M.Other"])
def test_only_plain_names_of_allowed_modules_are_imported(submit, module):
    assert submit({"S_low": f"import {module}\n{STEP}{LOW}"})["low"]["reason"] == "imports"


@pytest.mark.parametrize("kind", ["folder", "memory"])
def test_only_what_changed_is_graded_again(submit, tmp_path_factory, kind):
    cache = MemoryStore() if kind == "memory" else Store(tmp_path_factory.mktemp("cache"))
    helper = STEP + LOW.replace("solution", "help")
    files = {"Help": helper, "S_low": "import P2M.Sol.Help\ntheorem solution : ∀ n, n < step n := help"}
    first, again = submit(files, cache=cache), submit({}, cache=cache)
    assert (first["graded_modules"], again["graded_modules"]) == (["P2M.Sol.S_low"], [])
    assert first["cards"] == again["cards"] and again["low"]["credited"]
    assert submit({"S_low": files["S_low"] + "\n"}, cache=cache)["low"]["credited"]
    assert submit({"Help": STEP}, cache=cache)["low"]["reason"] == "proof_error"


def test_a_card_can_be_chosen_by_any_of_its_names(submit):
    for name in ("low", "P2M.Sol.S_low", "Theorems.Thm_low", "ladder/Theorems.Thm_low"):
        assert [card["name"] for card in submit({}, modules=[name])["cards"]] == ["low"]


def test_a_runaway_is_named_and_is_not_kept_on_disk(kit, submit, tmp_path_factory):
    kit.limits = replace(kit.limits, proof_seconds=1)
    cache = tmp_path_factory.mktemp("cache")
    card = submit({"S_low": "\ntheorem solution : True := by sleep 60000; trivial"}, cache=Store(cache))[
        "low"
    ]
    assert (card["reason"], "line 2" in card["detail"]) == ("timeout", True)
    assert not list(cache.iterdir())


def test_a_missing_stub_is_our_fault(root, submit):
    olean = root / "lib" / "Definitions" / "Def_step.olean"
    away = olean.rename(root / "away")
    try:
        with pytest.raises(Fault, match="Def_step.olean is missing"):
            submit({"S_low": STEP + LOW})
    finally:
        away.rename(olean)
