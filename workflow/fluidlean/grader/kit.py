"""The kit: all that grading needs, with no original proof and no citation. docs/dataset.md has its layout."""

import weakref
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar

from msgspec import ValidationError, convert

from fluidlean.core import locks, migration
from fluidlean.core.files import key_of, read_json, sha256_of
from fluidlean.core.graphs import reached
from fluidlean.grader import bubblewrap
from fluidlean.grader.blueprint.corpus import Corpus, Scope
from fluidlean.grader.errors import Fault, InputError
from fluidlean.grader.pristine import Pristine
from fluidlean.grader.records import Name
from fluidlean.grader.tasks import ModuleTasks, NoSuchTask, OpenCard, TaskIndex, Tasks
from fluidlean.grader.tasks import Task as Task
from fluidlean.grader.tool import Limits, Runtime

T = TypeVar("T")
KIT_VERSION = 3


def kit_folder(root: Path, data: Path) -> Path:
    """A kit is named after its manifest, so it changes in the same step as the data."""
    return root / "build" / "kits" / sha256_of(data / "manifest.json")


class Kit:
    def __init__(self, root: Path) -> None:
        self.root = root
        with suppress(OSError):  # A build deletes no kit that is held. Some file systems have no locks.
            weakref.finalize(self, locks.hold(root).close)
        self.settings: dict[str, Any] = self.read("kit.json")
        if self.settings["version"] > KIT_VERSION:
            raise InputError(f"{root} was built by a newer FluidLean. Upgrade to grade with it.")
        self.protocol: str = self.settings["protocol"]
        self.corpus: str = self.settings.get("corpus", "")
        self.module = lru_cache(maxsize=256)(self._module)
        self.closure = lru_cache(maxsize=64)(self._closure)
        # The folder that `bundles.attach` has found.
        self.bundles: Path | None = None
        # A part keeps the whole kit, and so its hold.
        self._whole: Kit | None = None

    @classmethod
    def open(cls, path: Path | str) -> "Kit":
        """The kit of a build's folder, or a kit's own folder."""
        root = Path(path).expanduser().resolve()
        if (root / "kit.json").exists():
            return cls(root)
        if not (root / "data" / "manifest.json").exists():
            raise InputError(f"{root} has no data/manifest.json. Run `fluidlean build` there, or pass --dir.")
        return cls(kit_folder(root, root / "data"))

    def read(self, name: str) -> Any:
        try:
            stored = read_json(self.root / name)
            if name == "kit.json" or self.settings["version"] == KIT_VERSION:
                return stored
            return migration.kit_file(name, stored, self.root)
        except (OSError, ValueError, KeyError) as error:
            raise self._damaged(name, error) from None

    def load(self, name: str, kind: type[T]) -> T:
        try:
            return convert(self.read(name), kind)
        except ValidationError as error:
            raise self._damaged(name, error) from None

    def _damaged(self, name: str, error: Exception) -> Fault:
        return Fault(f"Cannot read {self.root / name}: {error}. Run the build again to restore it.")

    def path(self, text: str) -> Path:
        """A path of kit.json. Those inside the build's folder are relative, so that it can be moved."""
        return (self.root / text).resolve()

    @cached_property
    def limits(self) -> Limits:
        return Limits(**self.settings["limits"])

    @property
    def second_kernel(self) -> list[str]:
        """The checker's command, or no words."""
        return list(self.settings.get("second_kernel", ()))

    def runtime(self, sandboxed: bool) -> Runtime:
        installed, files = self.settings["bwrap"], self.root / "files"
        return Runtime(
            prefix=self.path(self.settings["prefix"]),
            tool=self.path(self.settings["tool"]),
            lean_path=(self.root / "lib", *map(self.path, self.settings["lean_path"])),
            bwrap=bubblewrap.find(installed and self.path(installed)) if sandboxed else None,
            confined=True,
            folder=files if files.is_dir() else Path("/"),
            readable=tuple(
                path for path in (files, self.root / "axioms.json", self.bundles) if path and path.exists()
            ),
            stack_mb=self.limits.stack_mb,
            wait_seconds=max(3600, self.limits.module_seconds),
        )

    @cached_property
    def imports(self) -> dict[str, list[str]]:
        """The direct imports of each module of the corpus."""
        return self.load("imports.json", dict[str, list[str]])

    @cached_property
    def outside(self) -> list[tuple[str, list[int], bool]]:
        """Each outside module below them, the earlier rows that it imports, and if it has an initializer."""
        is_known = (self.root / "outside.json").exists()
        return self.load("outside.json", list[tuple[str, list[int], bool]]) if is_known else []

    def _closure(self, module: str) -> tuple[list[Name], list[Name]]:
        """All that a module imports: the corpus's modules, and the outside ones that they name."""
        seen = reached([module], lambda name: self.imports.get(name, ())) - {module}
        return sorted(map(Name, seen & self.imports.keys())), sorted(map(Name, seen - self.imports.keys()))

    def _module(self, name: str) -> Pristine:
        return self.load(f"modules/{name}.json", Pristine)

    @cached_property
    def key(self) -> str:
        """Covers the settings that a verdict depends on, and none of the machine's paths."""
        names = ("limits", "axioms", "extra_imports", "settable", "tool_source", "second_kernel")
        return key_of([self.settings.get(name) for name in names])

    @cached_property
    def index(self) -> TaskIndex:
        return self.load("tasks.json", TaskIndex)

    @property
    def citable(self) -> frozenset[str]:
        return self.index.citable

    @property
    def open_cards(self) -> dict[str, OpenCard]:
        return self.index.open

    @cached_property
    def citable_key(self) -> str:
        return key_of(sorted(self.citable))

    @cached_property
    def barred_imports(self) -> dict[str, list[Name]]:
        """A kit that is still being built has no tasks yet, and grades only the corpus's own headers."""
        return self.index.barred_imports if (self.root / "tasks.json").exists() else {}

    @cached_property
    def blueprint(self) -> Corpus:
        return Corpus(self.corpus, self.load)

    @cached_property
    def _tasks(self) -> Tasks:
        return self.blueprint if self.corpus else ModuleTasks(self.load)

    @cached_property
    def _parts(self) -> list["Kit"]:
        parts = [Kit(self.root / "corpora" / name) for name in self.settings.get("corpora", ())]
        for part in parts:
            part._whole = self
        return parts

    def parts(self) -> list["Kit"]:
        """A kit for each toolchain. A blueprint has one for each corpus, and each works alone."""
        return self._parts or [self]

    def part(self, task_id: str) -> "Kit":
        """The part that has a task's toolchain and dependencies."""
        for part in self.parts():
            if part._tasks.owns(task_id):
                return part
        raise NoSuchTask.of(task_id)

    def task(self, task_id: str) -> Task:
        return self.part(task_id)._tasks.task(task_id)

    def single_cards(self) -> dict[str, str]:
        return {task: module for part in self.parts() for task, module in part._tasks.single_cards().items()}

    def scope(self, task_id: str) -> Scope:
        return self.blueprint.scope(task_id)
