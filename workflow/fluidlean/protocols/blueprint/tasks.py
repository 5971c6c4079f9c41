"""Tasks, their tiers and the split, over all corpora at once."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fluidlean.protocols.blueprint.columns import Tier
from fluidlean.protocols.blueprint.graph import Graph
from fluidlean.protocols.blueprint.rows import Mission
from fluidlean.protocols.dataset import Side

EASY_LINES = 30
EASY_DEFINITIONS = 2
MEDIUM_CARDS = 20
HARD_CARDS = 500


@dataclass(frozen=True)
class Card:
    """What was measured of a card."""

    name: str
    signature: str
    graded: bool
    is_exercise: bool
    proof_lines: int
    definitions: int  # how many definition modules its statement imports


@dataclass(frozen=True)
class Corpus:
    name: str
    graph: Graph
    cards: Mapping[str, Card]  # by module


@dataclass(frozen=True)
class SplitRule:
    salt: str
    mission_fraction: float
    single_fraction: float

    def holds_mission(self, mission: Mission) -> bool:
        return self._draw("mission", mission.id) < self.mission_fraction

    def holds_single(self, name: str) -> bool:
        return self._draw("card", name) < self.single_fraction

    def _draw(self, kind: str, key: str) -> float:
        digest = hashlib.sha256(f"{self.salt}\0{kind}\0{key}".encode()).digest()
        return int.from_bytes(digest[:6]) / 2**48


@dataclass(frozen=True)
class Task:
    corpus: str
    root: str
    tier: Tier
    split: Side
    n_cards: int
    spans_split: bool


@dataclass(frozen=True)
class Plan:
    tasks: list[Task]
    test: set[str]  # the names of the test cards, which hold in every corpus
    too_large: list[tuple[str, str]]  # corpus and module of each card whose closure fits no tier


def tier(card: Card, height: int, n_cards: int, is_goal: bool) -> Tier | None:
    if is_goal:
        return "mission"
    if height == 0 and card.is_exercise and card.definitions == 0:
        return "exercise"
    if height == 0 and card.proof_lines <= EASY_LINES and card.definitions <= EASY_DEFINITIONS:
        return "easy"
    if n_cards <= MEDIUM_CARDS:
        return "medium"
    return "hard" if n_cards <= HARD_CARDS else None


def plan(corpora: Sequence[Corpus], missions: Sequence[Mission], rule: SplitRule) -> Plan:
    """A task for each graded card. A card that several corpora grade is a root in the first."""
    goals = {mission.goal for mission in missions}
    test = _held_out(corpora, [mission for mission in missions if rule.holds_mission(mission)])
    roots, too_large = [], []
    seen: set[tuple[str, str]] = set()
    for corpus in corpora:
        graded = corpus.graph.mask({module for module, card in corpus.cards.items() if card.graded})
        earlier = frozenset(seen)
        for module, card in sorted(corpus.cards.items()):
            identity = (card.name, " ".join(card.signature.split()))
            if not card.graded or identity in earlier:
                continue
            size = (corpus.graph.closures[module] & graded).bit_count()
            level = tier(card, corpus.graph.heights[module], size, card.name in goals)
            if level is None:
                too_large.append((corpus.name, module))
                continue
            if size == 1 and level != "mission" and rule.holds_single(card.name):
                test.add(card.name)
            seen.add(identity)
            roots.append((corpus, module, level, size))
    held = {
        corpus.name: corpus.graph.mask(
            {m for m, card in corpus.cards.items() if card.graded and card.name in test}
        )
        for corpus in corpora
    }
    tasks = []
    for corpus, module, level, size in roots:
        split: Side = "test" if corpus.cards[module].name in test else "train"
        spans = 0 < (corpus.graph.closures[module] & held[corpus.name]).bit_count() < size
        tasks.append(Task(corpus.name, module, level, split, size, spans))
    return Plan(tasks, test, too_large)


def _held_out(corpora: Sequence[Corpus], missions: Sequence[Mission]) -> set[str]:
    """The names of these missions' theorems, and of every card below one of them in any corpus."""
    members = {name for mission in missions for name in (mission.goal, *mission.members)}
    names = set(members)
    for corpus in corpora:
        below = 0
        for module, card in corpus.cards.items():
            if card.name in members:
                below |= corpus.graph.closures[module]
        names.update(corpus.cards[m].name for m in corpus.graph.members(below) if m in corpus.cards)
    return names
