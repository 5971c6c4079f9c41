"""What the adapters share: the cards of a split, a grader, and the words for a repair turn."""

import atexit
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from fluidlean.core.files import sha256_of
from fluidlean.dataset.reader import MANIFEST, Dataset
from fluidlean.dataset.splits import single_cards
from fluidlean.episode.client import RemoteGrader
from fluidlean.episode.results import describe
from fluidlean.grader.errors import Fault, InputError
from fluidlean.grader.kit import Kit
from fluidlean.grader.verdict import Verdict
from fluidlean.prompts.prompt import task_prompt
from fluidlean.scoring.batch import Grader
from fluidlean.scoring.datasets import Folder, folders

# A build's folder or a pack, or several.
Folders = Folder | Sequence[Folder]
# Addresses of `fluidlean serve`, as a list or with commas between them.
Servers = str | Sequence[str] | None
# The kinds of card to leave out, in the same two forms.
Kinds = str | Sequence[str]

_GRADERS: dict[tuple[str, ...], Grader | RemoteGrader] = {}
_OPENING = threading.Lock()


class Problem(Struct):
    task: str
    # The hash of the dataset that has it.
    dataset: str
    prompt: str
    name: str
    module: str
    height: int
    # Whether a stock tactic proves it, or None if none was tried.
    easy: bool | None
    repeats_train: bool

    @property
    def id(self) -> str:
        """Unlike the task's, it is unique among several datasets."""
        return f"{self.dataset[:12]}/{self.task}"


def _listed(items: str | Sequence[str] | None) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, items.split(",") if isinstance(items, str) else items or ())))


def hash_of(dir: Folder) -> str:
    return sha256_of(Path(dir).expanduser() / "data" / MANIFEST)


def problems(dirs: Folders, split: str, without: Kinds = ()) -> Iterator[Problem]:
    """The single-card tasks of a split. This needs no Lean."""
    for dir in folders(dirs):
        kit, dataset, digest = Kit.open(Path(dir)), Dataset(Path(dir).expanduser() / "data"), hash_of(dir)
        for card in single_cards(dataset, split, _listed(without)):
            easy = None if card.solved_by is None else bool(card.solved_by)
            facts = card.name, card.module, card.height or 0, easy, card.repeats_train
            yield Problem(card.task_id, digest, task_prompt(kit, card.task_id), *facts)


def some_problems(dir: Folders, split: str, without: Kinds = ()) -> list[Problem]:
    if found := list(problems(dir, split, without)):
        return found
    but = " or ".join(_listed(without))
    raise InputError(f"The split {split} of {dir} has no card{but and f' that is not {but}'}.")


def grader(dir: Folders | None, servers: Servers = None) -> Grader | RemoteGrader:
    """The process's one grader for these servers, or else for this folder. It stays warm until exit."""
    if not (servers or dir):
        raise InputError("Give `dir`, a build's folder or a pack, or `servers` that run `fluidlean serve`.")
    key = _listed(servers) or tuple(str(Path(each).expanduser().resolve()) for each in folders(dir or ()))
    with _OPENING:
        if key not in _GRADERS:
            _GRADERS[key] = RemoteGrader(key) if servers else Grader(key)
            atexit.register(_GRADERS[key].close)
        return _GRADERS[key]


def judge(
    dir: Folders | None, servers: Servers, task: str, answer: str, dataset: str | None = None
) -> Verdict:
    """Raises a Fault where there is no verdict, so that none is taken for a score of 0."""
    (verdict,) = grader(dir, servers).score([{"task": task, "answer": answer, "dataset": dataset}])
    if "error" in verdict:
        raise Fault(f"{task} was not graded: {verdict['error']}")
    return verdict


def repair_prompt(verdict: Verdict) -> str:
    return f"{describe(verdict)}\n\nLines count from the first of your reply. Give the whole answer again."
