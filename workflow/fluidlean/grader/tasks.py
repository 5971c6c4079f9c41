"""A kit's tasks: which modules each holds, and which cards count."""

from typing import Protocol, Self, TypeVar

from msgspec import Struct

from fluidlean.grader.errors import InputError
from fluidlean.grader.records import Name

T = TypeVar("T")
CARD_TASK, OPEN_TASK = "card/", "open/"


def is_single(task_id: str) -> bool:
    """Whether the task is one card, graded or open, and so takes an answer."""
    return task_id.startswith((CARD_TASK, OPEN_TASK))


class Task(Struct, frozen=True):
    id: str
    modules: list[str]
    # The cards that count, which leaves out the dropped ones.
    uids: frozenset[str]


class Load(Protocol):
    """Reads a file of the kit."""

    def __call__(self, name: str, kind: type[T]) -> T: ...


class Tasks(Protocol):
    def owns(self, task_id: str) -> bool: ...
    def task(self, task_id: str) -> Task: ...

    def single_cards(self) -> dict[str, str]:
        """The module of each, by its task's id."""


class OpenCard(Struct, frozen=True):
    """A card whose own `proof` holds `sorry`, with the goal at each, and the open cards that it rests on."""

    module: str
    proof: str
    goals: list[str] = []
    below: list[str] = []


class TaskIndex(Struct, frozen=True):
    """What tasks.json holds in either protocol."""

    # The cards that the corpus proves, so that credit may rest on them. A blueprint's go by slug.
    citable: frozenset[str]
    # By module, the outside modules that hold a copy of one of its cards.
    barred_imports: dict[str, list[Name]] = {}
    # By outside module, the corpus's modules of which it is mostly a copy.
    copies: dict[str, list[str]] = {}
    open: dict[str, OpenCard] = {}


class _ModuleIndex(Struct, frozen=True):
    # The modules of each task, and the graded cards of each module.
    tasks: dict[str, list[str]]
    cards: dict[str, list[str]]
    # The graded cards whose originals earn nothing as single cards.
    withdrawn: frozenset[str] = frozenset()
    open: dict[str, OpenCard] = {}


class ModuleTasks:
    """The tasks of a repository."""

    def __init__(self, load: Load) -> None:
        self._index = load("tasks.json", _ModuleIndex)
        self._homes = {uid: module for module, uids in self._index.cards.items() for uid in uids}

    def owns(self, task_id: str) -> bool:
        return True

    def single_cards(self) -> dict[str, str]:
        unfinished = {OPEN_TASK + uid: card.module for uid, card in self._index.open.items()}
        return {CARD_TASK + uid: module for uid, module in self._homes.items()} | unfinished

    def task(self, task_id: str) -> Task:
        uid = task_id.removeprefix(CARD_TASK) if task_id.startswith(CARD_TASK) else ""
        if uid in self._index.withdrawn:
            raise InputError(
                f"The card {uid} is offered only in its module's task, {self._homes[uid]}, "
                "since its original proof earns no credit as a single card."
            )
        if uid in self._homes:
            return Task(task_id, [self._homes[uid]], frozenset([uid]))
        if task_id.startswith(OPEN_TASK) and (uid := task_id.removeprefix(OPEN_TASK)) in self._index.open:
            return Task(task_id, [self._index.open[uid].module], frozenset([uid]))
        if modules := self._index.tasks.get(task_id):
            graded = (uid for name in modules for uid in self._index.cards.get(name, ()))
            return Task(task_id, modules, frozenset(graded))
        raise NoSuchTask.of(task_id)


class NoSuchTask(InputError):
    @classmethod
    def of(cls, task_id: str) -> Self:
        return cls(
            f"There is no task {task_id!r}. Task ids are in data/tasks.json, "
            f"{CARD_TASK}<uid> names a graded card of data/cards.json.gz, and {OPEN_TASK}<uid> an open one."
        )
