"""Modules share a fork server's imports, and each still has the environment that Lean's import gives."""

import os
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from fluidlean import Grader
from fluidlean.grader import jobs, tool
from fluidlean.grader.errors import Fault, InputError
from fluidlean.grader.module import stub_state
from fluidlean.grader.shared_imports import MOST_ADDED, shared_imports
from fluidlean.judge.confine.process import ForkServer
from fluidlean.judge.confine.watch import Watch


@pytest.fixture
def started(monkeypatch):
    """The fork servers that start, from none."""
    tool.close()
    servers, start = [], jobs.start
    monkeypatch.setattr(jobs, "start", lambda runtime: servers.append(start(runtime)) or servers[-1])
    return servers


def test_each_environment_is_leans_own_and_one_server_holds_them(kit, started, monkeypatch):
    complaints = []
    monkeypatch.setattr(Watch, "read_errors", lambda _, chunk: complaints.append(chunk))
    states = {
        name: replace(stub_state(kit, kit.module(name), True), stub_context=None) for name in kit.imports
    }
    shared = {name: dict(tool.call(state, "digest-imports", {})[0]) for name, state in states.items()}
    assert len(started) == 2  # One has run the initializers of Lib.Counter.
    for name, state in states.items():
        whole = replace(state, imports=replace(state.imports, shared=[]))
        assert dict(tool.call(whole, "digest-imports", {})[0]) == shared[name], name
    assert complaints == []
    one, other = shared["Lib.LeftRight"], shared["Lib.RightLeft"]
    assert one["instances"] != other["instances"] and one["simp"] != other["simp"]


def test_imports_that_lean_would_load_in_another_order_are_loaded_whole(kit, started):
    state = replace(stub_state(kit, kit.module("Lib.RightLeft"), True), stub_context=None)
    wrong, whole = (
        replace(state, imports=replace(state.imports, shared=each)) for each in (["Init", "Lib.Left"], [])
    )
    assert tool.call(wrong, "digest-imports", {}) == tool.call(whole, "digest-imports", {})
    assert len(started) == 2
    # Lean's refusal of one choice does not count against another.
    tool.call(state, "digest-imports", {})
    assert len(started) == 3


def test_restored_statements_leave_the_state_that_elaborated_ones_do(kit, answered):
    spent = {}
    for name in kit.imports:
        state = stub_state(kit, kit.module(name), True)
        (ours, less), (leans, more) = (tool.call(state, "digest-stub", how)[0] for how in (True, False))
        assert ours == leans, name
        spent[name] = less / more
    assert spent["Lib.Kinds"] < 0.7, "Restore.lean has fallen back"
    proof = "by have := hidden (α := Nat) 1 2; exact ⟨by_default 3, by dsimp⟩"
    assert answered(proof, "Kinds.last_kind")["credited"]


def test_no_module_sees_another_that_its_server_holds(answered, monkeypatch):
    monkeypatch.setattr(tool, "MOST_SLOTS", 2)
    answers = [
        ("right_wins", "by finish", True),
        ("left_wins", "by finish", True),
        ("Count.twice_zero", "by finish", False),
        ("Count.twice_big", "by simp [twice_left]", False),
        ("fifth", "by exact?", True),
        ("first", "by exact?", False),
        ("right_wins", "by have := first 0; rfl", False),
    ]
    for name, text, credited in random.Random(0).sample(2 * answers, 2 * len(answers)):
        assert answered(text, name)["credited"] == credited, (name, text)


def test_a_server_that_other_modules_have_filled_with_mappings_gives_way(answered, started, monkeypatch):
    used = []

    def require(_, server):
        used.append(server)
        if is_full and server is used[0]:
            raise Fault("too many mappings")

    monkeypatch.setattr(jobs, "require_spare_mappings", require)
    is_full = False
    assert answered("by finish", "right_wins")["credited"]
    is_full = True
    assert answered("by finish", "left_wins")["credited"]
    assert not used[0].usable and used[-1].usable


def test_idle_servers_stay_as_long_as_they_fit_in_their_share_of_the_memory(kit, started, monkeypatch):
    def visit_all():
        for stack_mb in range(100, 116):
            tool.run(replace(kit.runtime(True), stack_mb=stack_mb), "import-graph", [])

    visit_all()
    visit_all()
    assert len(started) == 16
    monkeypatch.setattr(tool._servers(os.getpid()), "most_mb", 3 * tool.EMPTY_MB)
    visit_all()
    assert sum(server.usable for server in started) == 4


def test_a_prepared_card_needs_no_more_loading(answers_dir, tasks, started, monkeypatch):
    ran, run = [], ForkServer.run
    monkeypatch.setattr(
        ForkServer, "run", lambda server, name, *a, **k: ran.append(name) or run(server, name, *a, **k)
    )
    with Grader(answers_dir, 1) as grader:
        grader.prepare([tasks["left_wins"], "Lib.A"])
        [verdict] = grader.score([{"task": tasks["left_wins"], "answer": "by finish"}])
        assert verdict["credited"] and ran == ["prepare", "compile", "judge"]
        ran.clear()
        grader.prepare([tasks["right_wins"]])
        grader.score([{"task": tasks["right_wins"], "answer": " "}])
        assert ran == ["prepare"]
        for wrong in (["card/none"], tasks["left_wins"], [1]):
            with pytest.raises(InputError):
                grader.prepare(wrong)


class Corpus:
    """`Tactic` has an initializer, and `Big` brings more modules than a slot may add."""

    OUTSIDE = {
        "Init": [],
        "Small": ["Init"],
        "Tactic": ["Small"],
        "Above": ["Tactic"],
        **{f"Part{at}": [] for at in range(MOST_ADDED)},
        "Big": [f"Part{at}" for at in range(MOST_ADDED)],
        "Other": ["Init"],
    }

    def __init__(self, imports):
        self.imports, names = imports, [*self.OUTSIDE]
        self.outside = [(name, [*map(names.index, self.OUTSIDE[name])], name == "Tactic") for name in names]

    def order(self, imports, done):
        for name in imports:
            if name not in done:
                self.order((self.imports | self.OUTSIDE).get(name, ()), done).append(name)
        return done


@given(st.data())
def test_the_shared_imports_load_a_start_of_leans_order(data):
    names, outside = [*"ABCD"], ["Small", "Tactic", "Above", "Big", "Other", "Unknown", "NSEPlaceholder"]
    corpus = Corpus(
        {name: data.draw(st.lists(st.sampled_from(names[:at] + outside))) for at, name in enumerate(names)}
    )
    header = ("Init", *data.draw(st.lists(st.sampled_from(names + outside))))
    shared, whole = corpus.order(shared_imports(corpus, header), []), corpus.order(header, [])
    assert whole[: len(shared)] == shared and not {"Tactic", "Big", "Unknown"} & set(whole[len(shared) :])
    assert not shared or shared[-1] not in names


@pytest.mark.parametrize("last", [[], ["Tactic"], ["Small"], ["Other"], ["Part7", "Other"]])
def test_an_import_that_brings_little_after_those_of_the_corpus_keeps_what_is_shared(last):
    corpus = Corpus({"Root": ["Init", "Above", "Big"], "A": ["Init", "Root"], "B": ["Init", "A", *last]})
    for header in (["A", *last], ["B"], ["Root", "B", *last]):
        assert shared_imports(corpus, ("Init", *header, "NSEPlaceholder")) == ["Init", "Above", "Big"]
