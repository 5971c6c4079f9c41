"""A repository as Lean's own tools see it: Lake's build, the kernel's replay, and each theorem's axioms."""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from fluidlean.core.build import Build
from fluidlean.core.files import read_json
from fluidlean.core.pool import WorkerPool
from fluidlean.grader.errors import Fault, InputError
from fluidlean.toolchain import dependencies, lakefile, locations
from fluidlean.toolchain.toolchain import Lean, locate

# Modules that one run of Lean describes. It frees nothing between them.
_BATCH = 8


class Theorem(msgspec.Struct, frozen=True, gc=False):
    module: str
    name: str
    # Lines from 1 and columns from 0, in characters. A generated theorem has none.
    named_at: tuple[int, int] | None
    end: tuple[int, int] | None
    axioms: tuple[str, ...]


def _topmost(modules: Collection[str]) -> list[str]:
    """Those that lie below no other. A checker takes `A` for `A.B` too."""
    parents = {name: [name[: dot.start()] for dot in re.finditer(r"\.", name)] for name in modules}
    return sorted(name for name in modules if not any(parent in modules for parent in parents[name]))


class Checkout:
    """The commit in `build.source`, with no file of ours in it."""

    def __init__(self, build: Build, cores: int) -> None:
        name = read_json(build.work / "source.json")["toolchain"]
        self.lean, self.root, self._cores = (
            Lean(name, locate(name, build.cache)),
            locations.project(build),
            cores,
        )
        shutil.rmtree(self.root / ".lake" / "build", ignore_errors=True)  # In case the commit holds one.
        if not (self.root / "lake-manifest.json").exists():
            self._lake("update", "--keep-toolchain", doing="resolve the dependencies")
        self._search = self.lean.lean_path(self.root, "fetch the dependencies")
        if (mathlib := self.root / dependencies.PACKAGES / "mathlib").exists():
            dependencies.get_mathlib(
                self.lean, self.root, mathlib, build.settings["source"]["compile_mathlib"]
            )
        self.libraries = lakefile.libraries(self.root, lambda: self.lean)

    def _lake(self, *words: str, doing: str) -> str:
        return self.lean.lake(
            self.root, *words, doing=doing, environment={"LEAN_NUM_THREADS": str(self._cores)}
        )

    def _run(self, *words: str, search: Iterable[Path] = ()) -> "subprocess.CompletedProcess[str]":
        variables = {"PATH": self.lean.search_path, "LEAN_PATH": os.pathsep.join(map(str, search))}
        variables |= {"LEAN_SYSROOT": str(self.lean.prefix), "LEAN_NUM_THREADS": str(self._cores)}
        print(f"$ {shlex.join(words)}", flush=True)
        done = subprocess.run(
            words,
            cwd=self.root,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        print(done.stdout[-2000:] if done.returncode else "", done.stderr[-2000:], flush=True)
        return done

    def modules(self, libraries: Sequence[str]) -> set[str]:
        targets = [f"/{lakefile.plain(name)}:modules" for name in libraries]
        lines = self._lake("query", "--json", *targets, doing="list the modules").splitlines()
        return {module for line in lines[-len(targets) :] for module in json.loads(line)}

    def build(self, modules: Collection[str]) -> set[str]:
        """Those that compile. Lake goes on with the others after one fails."""
        with suppress(InputError):
            self._lake("build", *(f"+{module}" for module in modules), doing="build the source")
            return set(modules)
        own = [folder for folder in self._search if not folder.is_relative_to(self.lean.prefix)]
        return {module for module in modules if dependencies.is_built(module, own)}

    def refused_by(self, checker: Sequence[str], modules: Collection[str]) -> set[str]:
        """`checker` is a command that takes a module's name, as `leanchecker` does."""

        def refused(some: Collection[str]) -> set[str]:
            found: set[str] = set()
            for top in _topmost(some):
                if self._run(*checker, top, search=self._search).returncode:
                    found |= {top} | refused({name for name in some if name.startswith(f"{top}.")})
            return found

        groups = [{name for name in modules if f"{name}.".startswith(f"{top}.")} for top in _topmost(modules)]
        with WorkerPool(self._cores) as pool:
            return set[str]().union(*pool.map(refused, groups))

    def lake_check(self) -> int | None:
        """Its exit code: 0 accepts, 1 rejects, 2 could not start. None if this Lake has no such command."""
        if not re.search(r"^\s+check\s", self._run("lake", "--help").stdout, re.MULTILINE):
            return None
        return self._run("lake", "check", "--paranoid").returncode

    def theorems(self, modules: Collection[str]) -> list[Theorem]:
        script, search = Path(__file__).with_name("Theorems.lean"), os.pathsep.join(map(str, self._search))

        def describe(some: list[str]) -> list[Theorem]:
            done = self._run("lean", "--run", str(script), search, *some)
            if done.returncode:
                raise Fault(
                    f"Lean could not list the theorems of {some[0]}: {(done.stderr or done.stdout)[-400:]}"
                )
            lines = (line for line in done.stdout.split("\n") if line.startswith('{"'))
            return [msgspec.json.decode(line, type=Theorem) for line in lines]

        names = sorted(modules)
        with WorkerPool(self._cores) as pool:
            batches = pool.map(describe, [names[at : at + _BATCH] for at in range(0, len(names), _BATCH)])
        return [theorem for batch in batches for theorem in batch]
