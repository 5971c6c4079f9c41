"""One corpus of a blueprint as it is shipped: its stubs, their heights, and the scope of each task."""

from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from fluidlean.core.graphs import reached
from fluidlean.grader.tasks import CARD_TASK, Load, NoSuchTask, Task

AXIOM_PREFIX = "P2MCard"
CARD_MODULE = "Theorems.Thm_"
CORPUS_ROOTS = ("Theorems.", "Definitions.")
AGENT_ROOT = "P2M.Sol."
SOLUTION_MODULE = f"{AGENT_ROOT}S_"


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


class Stub(Struct, frozen=True):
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


class Scope(Struct, frozen=True):
    """What a task shows, and what of it counts. Cards go by their slugs, lowest first."""

    modules: frozenset[str]
    heights: Mapping[str, int]
    counted: list[str]


class _Graph(Struct, frozen=True):
    """scope.json, by module."""

    below: dict[str, list[str]]
    heights: dict[str, int]


class _Index(Struct, frozen=True):
    # The uid of each graded card, and the cards that have tasks.
    cards: dict[str, str]
    roots: frozenset[str]
    withdrawn: frozenset[str] = frozenset()


class Corpus:
    def __init__(self, name: str, load: Load) -> None:
        self._name, self._load = name, load

    @cached_property
    def _graph(self) -> _Graph:
        return self._load("scope.json", _Graph)

    @cached_property
    def _index(self) -> _Index:
        return self._load("tasks.json", _Index)

    @cached_property
    def slugs(self) -> dict[str, str]:
        """Of the cards that are offered as single cards, by uid."""
        return {uid: slug for slug, uid in self._index.cards.items() if uid not in self._index.withdrawn}

    @property
    def roots(self) -> frozenset[str]:
        return self._index.roots

    def stub(self, module: str) -> Stub:
        return self._load(f"modules/{module}.json", Stub)

    def single(self, slug: str) -> Scope:
        """A card's closure, in which only that card counts."""
        seen, heights = reached([card_module(slug)], self._graph.below.__getitem__), self._graph.heights
        cards = sorted((heights[module], module) for module in seen if module in heights)
        return Scope(frozenset(seen), {name.removeprefix(CARD_MODULE): h for h, name in cards}, [slug])

    def single_cards(self) -> dict[str, str]:
        return {CARD_TASK + uid: solution_module(slug) for uid, slug in self.slugs.items()}

    def owns(self, task_id: str) -> bool:
        if task_id.startswith(CARD_TASK):
            return task_id.removeprefix(CARD_TASK) in self.slugs
        return task_id.startswith(f"{self._name}/")

    def scope(self, task_id: str) -> Scope:
        name = task_id.partition("/")[2]
        if self.owns(task_id) and task_id.startswith(CARD_TASK):
            return self.single(self.slugs[name])
        if self.owns(task_id) and name in self.roots:
            shown = self.single(name)
            return replace(shown, counted=[card for card in shown.heights if card in self._index.cards])
        raise NoSuchTask.of(task_id)

    def task(self, task_id: str) -> Task:
        slugs = self.scope(task_id).counted
        return Task(
            task_id, [*map(solution_module, slugs)], frozenset(self._index.cards[each] for each in slugs)
        )
