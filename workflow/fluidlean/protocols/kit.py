"""Writes the parts of a kit that belong to no one module."""

import os
import shutil
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from fluidlean.core.build import Build
from fluidlean.core.code import tool_source
from fluidlean.core.files import write_json
from fluidlean.grader import second_kernel
from fluidlean.grader.kit import KIT_VERSION
from fluidlean.grader.pristine import PLACEHOLDER_MODULE, compiled_files
from fluidlean.toolchain import dependencies as deps
from fluidlean.toolchain.toolchain import Toolchain


def put(source: Path, target: Path) -> None:
    """A copy that leaves a published kit's hard link to the old file alone."""
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    shutil.copyfile(source, target)


def prune(folders: Iterable[Path], names: Collection[str]) -> None:
    """Leaves in each folder only the files that are called after one of `names`."""
    for path in (path for folder in folders for path in folder.glob("*")):
        if path.is_file() and path.stem not in names:
            path.unlink()


def prune_compiled(library: Path, modules: Iterable[str]) -> None:
    """Removes the compiled files of all other modules, so that nothing can import one."""
    kept = {path for name in (PLACEHOLDER_MODULE, *modules) for path in compiled_files(library, name)}
    for path in sorted(library.rglob("*"), reverse=True):
        if path.is_dir():
            # Lean looks for a module only in the first folder that has its root, even an empty one.
            if not any(path.iterdir()):
                path.rmdir()
        elif path not in kept:
            path.unlink()


def start(
    build: Build, root: Path, toolchain: Toolchain, dependencies: deps.Dependencies, modules: Collection[str]
) -> dict[str, Any]:
    """Puts the placeholder in the kit at `root`, and returns what kit.json holds in either protocol."""
    grading = build.settings["grading"]

    def place(path: Path) -> str:
        return os.path.relpath(path, root) if path.is_relative_to(build.root / "build") else str(path)

    for path in toolchain.placeholder.iterdir():
        put(path, root / "lib" / path.name)
    search = [deps.core_library(toolchain), *dependencies.lean_path]
    own = {name.split(".")[0] for name in modules}
    present = [name for name in grading["extra_imports"] if any((each / name).is_dir() for each in search)]
    return {
        "version": KIT_VERSION,
        "protocol": build.settings["protocol"],
        "toolchain": toolchain.name,
        "prefix": place(toolchain.prefix),
        "tool": place(toolchain.tool),
        "tool_source": tool_source(),
        "lean_path": [place(folder) for folder in dependencies.lean_path],
        "bwrap": toolchain.bwrap and place(toolchain.bwrap),
        "limits": grading["limits"],
        "axioms": grading["axioms"],
        "second_kernel": second_kernel.words(grading["second_kernel"], build.path),
        "settable": grading["options"],
        "extra_imports": [name for name in present if name not in own],
    }


def write_settings(
    build: Build,
    toolchain: Toolchain,
    dependencies: deps.Dependencies,
    modules: Collection[str],
    external: Collection[str],
) -> None:
    """kit.json, the placeholder and two tables, for a corpus of `modules` that import `external`."""
    axioms = build.settings["grading"]["axioms"]
    put(deps.axiom_table(toolchain, dependencies, external, axioms, build.cache), build.kit / "axioms.json")
    put(deps.import_graph(toolchain, dependencies, external, build.cache), build.kit / "outside.json")
    write_json(build.kit / "kit.json", start(build, build.kit, toolchain, dependencies, modules), indent=1)


def index(
    tasks: Mapping[str, list[str]], graded: Mapping[str, list[str]], citable: Collection[str]
) -> dict[str, object]:
    """The modules of each task, the uids of each module's graded cards, and those that may be cited."""
    return {"tasks": tasks, "cards": graded, "citable": sorted(citable)}


def write_tasks(
    build: Build,
    tasks: Mapping[str, list[str]],
    graded: Mapping[str, list[str]],
    citable: Collection[str],
    **more: object,
) -> None:
    write_json(build.kit / "tasks.json", index(tasks, graded, citable) | more)
