"""One corpus of a blueprint as it is shipped: its stubs, their heights, and the scope of each task."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from fluidlean.core.graphs import reached

AXIOM_PREFIX = "P2MCard"
CARD_MODULE = "Theorems.Thm_"
CORPUS_ROOTS = ("Theorems.", "Definitions.")
AGENT_ROOT = "P2M.Sol."
SOLUTION_MODULE = f"{AGENT_ROOT}S_"
# What Lean may write for a module. All but the first are for the module system.
COMPILED = (".olean", ".olean.server", ".olean.private", ".ir", ".ir.sig")


def card_module(slug: str) -> str:
    return CARD_MODULE + slug


def solution_module(slug: str) -> str:
    return SOLUTION_MODULE + slug


def solution_name(slug: str) -> str:
    return f"P2MW.S_{slug}.solution"


def axiom_name(slug: str) -> str:
    return f"{AXIOM_PREFIX}.{slug}"


def slug_of(module: str) -> str:
    """The card that a user means by its solution's module, its statement's module or its task's id."""
    return module.rpartition("/")[2].removeprefix(SOLUTION_MODULE).removeprefix(CARD_MODULE)


@dataclass(frozen=True)
class Stub:
    """A statement or a definition module. Only a statement has the fields after `description`."""

    # Covers the text, the stubs that it imports, the options, the dependencies and the toolchain.
    key: str
    text: str
    description: str = ""
    uid: str = ""
    name: str = ""
    declares: str = ""
    signature: str = ""
    # The placeholder, as offsets into the text's UTF-8 bytes.
    span: tuple[int, int] = (0, 0)


@dataclass(frozen=True)
class Scope:
    """What a task shows, and what of it counts. Cards go by their slugs, lowest first."""

    modules: frozenset[str]
    heights: Mapping[str, int]
    counted: list[str]


class Corpus:
    def __init__(self, read: Callable[[str], Any]) -> None:
        self._read = read

    @cached_property
    def _graph(self) -> Any:
        return self._read("scope.json")

    @cached_property
    def _index(self) -> Any:
        return self._read("tasks.json")

    @cached_property
    def slugs(self) -> dict[str, str]:
        """Of the graded cards, by uid."""
        return {uid: slug for slug, uid in self._index["cards"].items()}

    @cached_property
    def roots(self) -> frozenset[str]:
        """The cards that have tasks."""
        return frozenset(self._index["roots"])

    def uid(self, slug: str) -> str:
        return str(self._index["cards"][slug])

    def stub(self, module: str) -> Stub:
        return Stub(**self._read(f"modules/{module}.json"))

    def single(self, slug: str) -> Scope:
        """A card's closure, in which only that card counts."""
        seen = reached([card_module(slug)], self._graph["below"].__getitem__)
        heights = self._graph["heights"]
        cards = sorted((heights[module], module) for module in seen if module in heights)
        return Scope(frozenset(seen), {name.removeprefix(CARD_MODULE): h for h, name in cards}, [slug])

    def whole(self, slug: str) -> Scope:
        """A card's closure, in which every graded card counts."""
        shown = self.single(slug)
        return replace(shown, counted=[card for card in shown.heights if card in self._index["cards"]])
