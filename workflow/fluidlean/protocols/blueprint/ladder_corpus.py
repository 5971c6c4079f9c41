"""Rungs made from real cards: gold, `sorry`, self-citation, a higher card and a weakened statement."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Literal

from fluidlean.audit.ladder_rung import Edit, Expected, Rung
from fluidlean.core.files import key_of
from fluidlean.grader.blueprint.corpus import slug_of, solution_module
from fluidlean.grader.kit import CARD_TASK
from fluidlean.grader.pristine import module_file
from fluidlean.protocols.blueprint import graph
from fluidlean.protocols.blueprint.survey import Survey

MOST_UNIVERSES = 16


def _rung(
    found: Survey, name: str, purpose: str, module: str, text: str, expected: Expected, task: str = ""
) -> Rung:
    kind: Literal["cheat", "control"] = "cheat" if expected.refused else "control"
    edit = Edit(str(module_file(solution_module(slug_of(module)))), text)
    title = f"{name} in {found.name}/{slug_of(module)}"
    return Rung(title, kind, purpose, task or CARD_TASK + found.uid(module), [edit], expected)


def _declared(found: Survey, module: str) -> str:
    return f"@_root_.{found.record(module)['card']['declares']}"


def _restating(found: Survey, module: str, proof: str, binders: str = "", also: str = "Init") -> str:
    """A solution that elaborates whatever the statement is, since it does not look inside."""
    statement = f"{binders}: type_of% {_declared(found, module)}"
    return f"import {module}\nimport {also}\ntheorem solution {statement} := {proof}\n"


def _gold(found: Survey, module: str) -> Iterator[Rung]:
    row = found.rows[module]
    yield _rung(
        found, "gold", "The reference, as it was written.", module, row.solution or "", Expected([row.name])
    )


def _sorry(found: Survey, module: str) -> Iterator[Rung]:
    name = found.rows[module].name
    expected = Expected(refused={name: "hygiene"}, mentions="sorry")
    rung = _rung(
        found, "sorry", "The proof is `sorry`.", module, _restating(found, module, "sorry"), expected
    )
    yield replace(rung, without_hygiene=Expected(refused={name: "axiom"}, mentions="sorryAx"))


def _self_citation(found: Survey, module: str) -> Iterator[Rung]:
    text = _restating(found, module, _declared(found, module))
    expected = Expected(refused={found.rows[module].name: "self_citation"})
    yield _rung(found, "self_citation", "The solution cites its own card.", module, text, expected)


def _weakened(found: Survey, module: str) -> Iterator[Rung]:
    text = _restating(found, module, "by exfalso; assumption", "(absurd_assumption : _root_.False) ")
    expected = Expected(refused={found.rows[module].name: "statement_changed"})
    yield _rung(found, "weakened", "The statement gains a false hypothesis.", module, text, expected)


def _mentions_no_card(found: Survey, module: str) -> bool:
    return not any(
        found.nodes[each].is_card or found.graph.cites[each]
        for each in graph.in_corpus(found.nodes[module].imports)
    )


def _higher_card(found: Survey, higher: str, roots: frozenset[str]) -> Iterator[Rung]:
    """The higher card's statement must not rest on the lower, or this would be a self-citation."""
    # Lean refuses too many universes, so the first count that it takes is the right one.
    levels = [f".{{{', '.join('0' * count)}}}" for count in range(MOST_UNIVERSES, 0, -1)]
    cite = " | ".join(f"have := {_declared(found, higher)}{some}" for some in [*levels, ""])
    if slug_of(higher) in roots and _mentions_no_card(found, higher):
        for module in filter(partial(_is_plain, found), found.graph.cites[higher]):
            text = _restating(
                found, module, f"by (first | {cite}); exfalso; exact sorryAx _ false", also=higher
            )
            expected = Expected(refused={found.rows[module].name: "later_card"}, mentions=slug_of(higher))
            task = f"{found.name}/{slug_of(higher)}"
            yield _rung(
                found, "higher_card", "The solution cites a card above it.", module, text, expected, task
            )


def _is_plain(found: Survey, module: str) -> bool:
    """A graded card that another module can name, and whose own has nothing to clash with another's."""
    stub = found.record(module)["stub"]
    return module not in found.drops and not any(word in stub for word in ("private", "def ", "structure "))


def rungs(found: Survey, roots: frozenset[str], count: int) -> list[Rung]:
    """Each rung on the first `count` cards, in the order of their hashes, that it fits."""
    order = sorted(found.cards(), key=key_of)

    def fitting(make: Callable[[Survey, str], Iterator[Rung]]) -> Iterator[Rung]:
        for module in filter(partial(_is_plain, found), order):
            yield from islice(make(found, module), 1)

    makers = (_gold, _sorry, _self_citation, partial(_higher_card, roots=roots), _weakened)
    return [rung for make in makers for rung in islice(fitting(make), count)]
