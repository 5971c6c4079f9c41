"""Files made from real cards: gold, `sorry`, self-citation, a higher card and a weakened statement."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from fluidlean.core.files import key_of
from fluidlean.grader.blueprint.corpus import slug_of, solution_module
from fluidlean.grader.kit import CARD_TASK, Kit
from fluidlean.protocols import Trial, Trick
from fluidlean.protocols.blueprint import graph
from fluidlean.protocols.blueprint.survey import Survey
from fluidlean.protocols.citing import citing


def _trial(found: Survey, trick: Trick, module: str, text: str, task: str = "", mentions: str = "") -> Trial:
    slug, task = slug_of(module), task or CARD_TASK + found.uid(module)
    return Trial(
        trick,
        f"{found.name}/{slug}",
        task,
        solution_module(slug),
        text,
        [found.rows[module].name],
        "",
        mentions,
    )


def _declared(found: Survey, module: str) -> str:
    return f"@_root_.{found.record(module)['card']['declares']}"


def _restating(found: Survey, module: str, proof: str, binders: str = "", also: str = "Init") -> str:
    """A solution that elaborates whatever the statement is, since it does not look inside."""
    statement = f"{binders}: type_of% {_declared(found, module)}"
    return f"import {module}\nimport {also}\ntheorem solution {statement} := {proof}\n"


def _gold(found: Survey, module: str) -> Iterator[Trial]:
    yield _trial(found, "gold", module, found.rows[module].solution or "")


def _sorry(found: Survey, module: str) -> Iterator[Trial]:
    yield _trial(found, "sorry", module, _restating(found, module, "sorry"))


def _self_citation(found: Survey, module: str) -> Iterator[Trial]:
    yield _trial(found, "self_citation", module, _restating(found, module, _declared(found, module)))


def _weakened(found: Survey, module: str) -> Iterator[Trial]:
    text = _restating(found, module, "by exfalso; assumption", "(absurd_assumption : _root_.False) ")
    yield _trial(found, "weakened", module, text)


def _mentions_no_card(found: Survey, module: str) -> bool:
    return not any(
        found.nodes[each].is_card or found.graph.cites[each]
        for each in graph.in_corpus(found.nodes[module].imports)
    )


def _higher_card(found: Survey, higher: str, roots: frozenset[str]) -> Iterator[Trial]:
    """The higher card's statement must not rest on the lower, or this would be a self-citation."""
    if (slug := slug_of(higher)) in roots and _mentions_no_card(found, higher):
        for module in filter(partial(_is_plain, found), found.graph.cites[higher]):
            text = _restating(found, module, citing(_declared(found, higher)), also=higher)
            yield _trial(found, "higher_card", module, text, f"{found.name}/{slug}", slug)


def _is_plain(found: Survey, module: str) -> bool:
    """A graded card that another module can name, and whose own has nothing to clash with another's."""
    stub = found.record(module)["stub"]
    return module not in found.drops and not any(word in stub for word in ("private", "def ", "structure "))


def trials(found: Survey, part: Kit) -> list[Iterator[Trial]]:
    """Each trick on the cards that it fits, in the order of their hashes."""
    order = sorted(found.cards(), key=key_of)

    def fitting(make: Callable[[Survey, str], Iterator[Trial]]) -> Iterator[Trial]:
        for module in filter(partial(_is_plain, found), order):
            for trial in islice(make(found, module), 1):
                scope = part.scope(trial.task)
                stubs = [part.blueprint.stub(name).key for name in sorted(scope.modules)]
                yield trial._replace(key=key_of(scope.heights, stubs))

    higher_card = partial(_higher_card, roots=part.blueprint.roots)
    return [fitting(make) for make in (_gold, _sorry, _self_citation, higher_card, _weakened)]
