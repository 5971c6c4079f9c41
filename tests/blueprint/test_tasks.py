from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fluidlean.protocols.blueprint import graph
from fluidlean.protocols.blueprint.rows import Mission
from fluidlean.protocols.blueprint.tasks import Card, Corpus, SplitRule, plan, tier

CARD = Card("c", "", graded=True, is_exercise=False, proof_lines=30, definitions=2)
RULE = SplitRule("salt", 0.2, 0.05)


def corpus(name, cites, **changes):
    nodes = {
        f"Theorems.{card}": graph.Node(True, [], [f"Theorems.{other}" for other in below])
        for card, below in cites.items()
    }
    cards = {f"Theorems.{card}": replace(CARD, name=card, **changes.get(card, {})) for card in cites}
    return Corpus(name, graph.build(nodes), cards)


def by_id(planned):
    return {f"{task.corpus}/{task.root.removeprefix('Theorems.')}": task for task in planned.tasks}


@pytest.mark.parametrize(
    ("changes", "height", "size", "goal", "expected"),
    [
        ({"is_exercise": True, "definitions": 0, "proof_lines": 99}, 0, 1, False, "exercise"),
        ({"is_exercise": True}, 0, 1, False, "easy"),
        ({}, 0, 1, False, "easy"),
        ({"proof_lines": 31}, 0, 1, False, "medium"),
        ({"definitions": 3}, 0, 1, False, "medium"),
        ({}, 1, 1, False, "medium"),
        ({}, 1, 20, False, "medium"),
        ({}, 1, 21, False, "hard"),
        ({}, 1, 500, False, "hard"),
        ({}, 1, 501, False, None),
        ({}, 1, 501, True, "mission"),
        ({}, 0, 1, True, "mission"),
    ],
)
def test_tiers_change_at_their_bounds(changes, height, size, goal, expected):
    assert tier(replace(CARD, **changes), height, size, goal) == expected


def test_a_card_in_two_corpora_is_a_root_in_the_first_that_grades_it():
    cites = {"same": [], "dropped": [], "namesake": [], "top": ["same", "dropped"]}
    new = corpus("new", cites, dropped={"graded": False}, namesake={"signature": ": False"})
    tasks = by_id(plan([new, corpus("old", cites)], [], RULE))
    assert tasks.keys() == {"new/same", "new/namesake", "new/top", "old/dropped", "old/namesake"}
    assert tasks["new/top"].n_cards == 2


def test_a_closure_too_large_for_a_tier_is_counted():
    planned = plan([corpus("c", {f"t{n}": [f"t{n - 1}"] if n else [] for n in range(501)})], [], RULE)
    assert (len(planned.tasks), planned.too_large) == (500, [("c", "Theorems.t500")])


def test_the_shares_are_as_set_and_new_cards_move_nothing():
    missions = [Mission(str(n), "", f"t{n}") for n in range(2000)]
    planned = plan([corpus("c", {f"t{n}": [] for n in range(6000)})], missions, RULE)
    for level, share in [("mission", 0.2), ("easy", 0.05)]:
        splits = [task.split for task in planned.tasks if task.tier == level]
        assert splits.count("test") / len(splits) == pytest.approx(share, rel=0.2)
    fewer = plan([corpus("c", {f"t{n}": [] for n in range(0, 6000, 7)})], missions, RULE)
    assert set(fewer.tasks) < set(planned.tasks)


def test_a_task_says_when_it_spans_the_split():
    cards = corpus("c", {"leaf": [], "goal": ["leaf"], "above": ["goal"]})
    tasks = by_id(plan([cards], [Mission("m", "", "goal")], SplitRule("", 1, 0)))
    assert {name: (task.split, task.spans_split) for name, task in tasks.items()} == {
        "c/leaf": ("test", False),
        "c/goal": ("test", False),
        "c/above": ("train", True),
    }


DAG = st.lists(st.sets(st.integers(0, 8), max_size=2), min_size=3, max_size=10).map(
    lambda rows: {f"t{n}": [f"t{m}" for m in sorted(below) if m < n] for n, below in enumerate(rows)}
)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(DAG, DAG, st.lists(st.tuples(st.integers(0, 11), st.integers(0, 9)), max_size=4), st.text(max_size=2))
def test_no_card_of_a_test_mission_is_a_train_root_in_any_corpus(new, old, goals, salt):
    rule = SplitRule(salt, 0.5, 0.05)
    missions = [Mission(str(n), "", f"t{goal}", [f"t{step}"]) for n, (goal, step) in enumerate(goals)]
    tasks = by_id(plan([corpus("new", new), corpus("old", old)], missions, rule))
    assert sorted(name.partition("/")[2] for name in tasks) == sorted(new | old)
    train = {name.partition("/")[2] for name, task in tasks.items() if task.split == "train"}
    for cites in (new, old):
        todo = [name for m in missions if rule.holds_mission(m) for name in (m.goal, *m.members)]
        for name in todo:
            assert name not in train
            todo += cites.get(name, [])
