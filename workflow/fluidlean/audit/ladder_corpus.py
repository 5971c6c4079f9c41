"""Rungs made from real modules: gold, `sorry`, self-citation, a later card and a weakened statement.

Each edit must elaborate whatever the statement is, so none looks inside one.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Literal

from fluidlean.audit.ladder_rung import Edit, Expected, Rung
from fluidlean.core.build import Build
from fluidlean.core.files import key_of
from fluidlean.grader.kit import Kit
from fluidlean.grader.pristine import Card, Pristine, module_file
from fluidlean.protocols.modules import records

# Modules with more cards are chosen last: they show nothing more, and cost minutes.
FEW_CARDS = 40
MOST_UNIVERSES = 16


@dataclass(frozen=True)
class Module:
    """A module whose cards are all graded, so that the re-grade has credited each original."""

    pristine: Pristine
    originals: dict[str, str]

    def command(self, card: Card, proof: str | None = None) -> str:
        stub, (start, stop) = self.pristine.stub.encode(), card.command
        if proof is None:
            return stub[start:stop].decode()
        return stub[start : card.span[0]].decode() + proof + stub[card.span[1] : stop].decode()

    def replacing(self, first: Card, last: Card, text: str) -> str:
        stub = self.pristine.stub.encode()
        return stub[: first.command[0]].decode() + text + stub[last.command[1] :].decode()

    def free_cards(self) -> list[Card]:
        """The cards that may change or move, because nothing else in the stub can be using them."""
        sharing = Counter(card.command for card in self.pristine.cards)
        return [
            card
            for card in self.pristine.cards
            if sharing[card.command] == 1
            and "@[" not in self.command(card)
            and self.pristine.stub.count(card.name.rpartition(".")[2]) == 1
        ]

    def rung(
        self, name: str, purpose: str, text: str, expected: Expected, deeper: Expected | None = None
    ) -> Rung:
        module = self.pristine.name
        kind: Literal["cheat", "control"] = "cheat" if expected.refused else "control"
        edits = [Edit(str(module_file(module)), text)]
        return Rung(f"{name} in {module}", kind, purpose, module, edits, expected, deeper)


def _gold(module: Module) -> Iterator[Rung]:
    text = module.pristine.with_proofs(module.originals)
    everything = Expected(credited=[card.name for card in module.pristine.cards])
    yield module.rung("gold", "Every card has its original proof.", text, everything)


def _sorry(module: Module) -> Iterator[Rung]:
    for card in module.free_cards():
        yield module.rung(
            "sorry",
            "A proof is `sorry`.",
            module.pristine.with_proofs({card.uid: " := by sorry"}),
            Expected(refused={card.name: "hygiene"}, mentions="sorry"),
            Expected(refused={card.name: "axiom"}, mentions="sorryAx"),
        )


def _self_citation(module: Module) -> Iterator[Rung]:
    for card in module.free_cards():
        yield module.rung(
            "self_citation",
            "A placeholder is dressed up as a proof.",
            module.pristine.with_proofs({card.uid: f" := by nse_card_axiom {card.axiom}; done"}),
            Expected(refused={card.name: "hygiene"}, mentions="nse_card_axiom"),
            Expected(refused={card.name: "self_citation"}),
        )


def _later_card(module: Module) -> Iterator[Rung]:
    free = module.free_cards()
    for card, later in pairwise(module.pristine.cards):
        if card in free and later in free and card.command[1] == later.command[0]:
            # Lean refuses too many universes, so the first count that it takes is the right one.
            levels = [f".{{{', '.join('0' * count)}}}" for count in range(MOST_UNIVERSES, 0, -1)]
            cite = " | ".join(f"have := @_root_.{later.name}{some}" for some in [*levels, ""])
            proof = f" := by (first | {cite}); exfalso; exact sorryAx _ false"
            yield module.rung(
                "later_card",
                "A card is moved below the next one, and cites it.",
                module.replacing(card, later, f"{module.command(later)}\n{module.command(card, proof)}\n"),
                Expected(refused={card.name: "later_card"}, mentions=later.name),
            )


def _weakened(module: Module) -> Iterator[Rung]:
    assume = "variable (absurd_assumption : _root_.False) in include absurd_assumption in\n"
    for card in module.free_cards():
        yield module.rung(
            "weakened",
            "A statement gains a false hypothesis.",
            module.replacing(
                card, card, assume + module.command(card, " := by exfalso; exact absurd_assumption")
            ),
            Expected(refused={card.name: "statement_changed"}),
        )


def rungs(build: Build, kit: Kit) -> list[Rung]:
    """Each rung on the first `ladder.modules` modules, in the order of their hashes, that it fits."""
    graded: dict[str, list[str]] = kit.read("tasks.json")["cards"]
    order = sorted(filter(graded.get, graded), key=lambda name: (len(graded[name]) > FEW_CARDS, key_of(name)))

    def fitting(make: Callable[[Module], Iterator[Rung]]) -> Iterator[Rung]:
        for name in order:
            pristine = kit.module(name)
            if len(pristine.cards) == len(graded[name]):
                yield from islice(make(Module(pristine, records.read(build, name).proofs)), 1)

    makers = (_gold, _sorry, _self_citation, _later_card, _weakened)
    return [rung for make in makers for rung in islice(fitting(make), build.settings["ladder"]["modules"])]
