"""Several datasets behind one set of task ids."""

import os
from collections.abc import Iterable
from pathlib import Path

from fluidlean.grader.errors import InputError
from fluidlean.grader.kit import Kit
from fluidlean.grader.tasks import NoSuchTask
from fluidlean.scoring.card_facts import facts_of
from fluidlean.scoring.open import open_kit

Folder = str | os.PathLike[str]


def folders(dirs: Folder | Iterable[Folder]) -> list[Folder]:
    return [dirs] if isinstance(dirs, str | os.PathLike) else list(dirs)


class Datasets:
    """Each has several names: its hash, its folder as it was given, that folder's full path, and its name."""

    def __init__(self, dirs: Folder | Iterable[Folder], *, sandbox: bool = True) -> None:
        by_hash: dict[object, Kit] = {}
        self._names: dict[Kit, list[str]] = {}
        for dir in folders(dirs):
            opened, path = open_kit(dir, sandbox=sandbox), Path(dir).expanduser().resolve()
            digest = facts_of(opened).hash
            kit = by_hash.setdefault(digest or opened.root, opened)
            self._names.setdefault(kit, []).extend(
                [os.fspath(dir), str(path), path.name, digest or str(path)]
            )
        if not self._names:
            raise InputError("Name at least one dataset's folder.")
        self.kits = [*self._names]

    def kit_for(self, task_id: str, name: object = None) -> Kit:
        """The one dataset that has the task. Among several, `name` says which is meant."""
        kits = self.kits
        if name is not None and kits[1:] and not (kits := [kit for kit in kits if name in self._names[kit]]):
            raise InputError(
                f"`dataset` is {name!r}, and must be one of {self._listed(self.kits)}, or its hash."
            )
        problem: InputError = NoSuchTask.of(task_id)
        having = []
        for kit in kits:
            try:
                kit.task(task_id)
                having.append(kit)
            except InputError as error:
                problem = problem if isinstance(error, NoSuchTask) else error
        if having[1:]:
            raise InputError(
                f"{task_id} is a task of {self._listed(having)}. Say which in the row's `dataset`."
            )
        if not having:
            raise problem
        return having[0]

    def _listed(self, kits: list[Kit]) -> str:
        return ", ".join(repr(self._names[kit][0]) for kit in kits)
