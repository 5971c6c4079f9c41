"""The stage that asks Lake for the modules, and builds what they import from outside."""

import json
import os
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from msgspec import Struct

from fluidlean.core.build import Build
from fluidlean.core.files import key_of, read_record, write_json
from fluidlean.core.graphs import reached
from fluidlean.core.spelling import did_you_mean
from fluidlean.grader import tool
from fluidlean.grader.errors import InputError
from fluidlean.grader.pristine import PLACEHOLDER_MODULE, module_file
from fluidlean.grader.submission import decode
from fluidlean.toolchain import dependencies as deps
from fluidlean.toolchain import lakefile, locations
from fluidlean.toolchain.toolchain import Toolchain

Options = dict[str, bool | int | str]
# By name, or by the name of a module that each holds.
Libraries = dict[str, lakefile.Library]


class Module(Struct, frozen=True):
    name: str
    library: str
    # False for a module that the config leaves out, which is here only because others import it.
    listed: bool
    # Relative to the clone.
    file: str
    source_key: str
    size: int
    # Its imports from the repository, and all of them, in the order written.
    imports: list[str]
    header: list[str]

    @property
    def external(self) -> list[str]:
        return [name for name in self.header if name not in self.imports]


class Project(Struct, frozen=True):
    # Each after its imports.
    modules: dict[str, Module]
    # By library, Lean's options.
    options: dict[str, Options]
    dependencies: deps.Dependencies

    @classmethod
    def load(cls, build: Build) -> "Project":
        return read_record(build.work / "project.json", cls, build.root)

    def save(self, build: Build) -> None:
        write_json(build.work / "project.json", self, root=build.root)

    @property
    def external(self) -> set[str]:
        return {name for module in self.modules.values() for name in module.external}

    def closure(self, module: str) -> list[str]:
        """The repository's modules that `module` imports, directly or not, each after its imports."""
        seen = reached(self.modules[module].imports, lambda name: self.modules[name].imports)
        return [name for name in self.modules if name in seen]

    def importers(self, module: str) -> set[str]:
        """The modules that import `module`, directly or not."""
        found = {module}
        for name, each in self.modules.items():
            if not found.isdisjoint(each.imports):
                found.add(name)
        return found - {module}


def matches(module: str, patterns: Iterable[str]) -> bool:
    """A `*` crosses dots, and « and » may be left out."""
    return any(fnmatchcase(lakefile.plain(module), lakefile.plain(pattern)) for pattern in patterns)


def selected(modules: Iterable[str], include: list[str], exclude: list[str]) -> list[str]:
    """By the config's section `modules`."""
    return [name for name in modules if matches(name, include or ["*"]) and not matches(name, exclude)]


def wanted_libraries(build: Build, libraries: Libraries) -> list[str]:
    wanted = [lakefile.plain(name) for name in build.settings["libraries"]]
    for name in wanted:
        if name not in libraries:
            raise InputError(f"The lakefile has no library {name}. It has: {', '.join(libraries) or 'none'}.")
    return wanted


def check_patterns(key: str, patterns: Iterable[str], modules: Collection[str]) -> None:
    for pattern in patterns:
        if not any(matches(module, [pattern]) for module in modules):
            hint = did_you_mean(pattern, modules)
            raise InputError(f"{key}: {pattern} matches no module of the libraries.{hint}")


def read_source(root: Path, file: str) -> str:
    try:
        return decode((root / file).read_bytes())
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{file} does not compile: line {line} is not UTF-8.") from None


def _no_such_import(file: str, module: str) -> InputError:
    return InputError(f"{file} does not compile: it imports {module}, which does not exist.")


def _headers(toolchain: Toolchain, root: Path, files: list[str]) -> list[tuple[str, list[str]]]:
    """The text and the imports of each file."""
    sources = [read_source(root, file) for file in files]
    headers = tool.run(toolchain.runtime(), "headers", {"sources": sources})
    for file, header in zip(files, headers, strict=True):
        if problem := header.get("problem"):
            raise InputError(f"{file}:{problem['line']} does not compile: {problem['message']}")
    return [(text, header["imports"]) for text, header in zip(sources, headers, strict=True)]


def _find_bad_header(toolchain: Toolchain, root: Path, chosen: list[lakefile.Library]) -> None:
    """Lake says only that some module has bad imports. This raises an error that names the file."""
    for library in chosen:
        files = library.files(root)
        for file, (_, imports) in zip(files, _headers(toolchain, root, files), strict=True):
            for name in filter(library.may_hold, imports):
                if not (root / library.folder / module_file(name)).exists():
                    raise _no_such_import(file, name)


def _listed(toolchain: Toolchain, root: Path, libraries: Libraries, wanted: list[str]) -> Libraries:
    """Of two libraries that hold a module, the later has it, as in Lake."""
    chosen = [library for library in libraries.values() if library.name in wanted]
    targets = [f"/{library.name}:modules" for library in chosen]
    try:
        lines = toolchain.lake(root, "query", "--json", *targets, doing="list the modules").splitlines()
    except InputError:
        _find_bad_header(toolchain, root, chosen)
        raise
    answers = zip(chosen, lines[-len(chosen) :], strict=True)
    return {module: library for library, line in answers for module in json.loads(line)}


def _selected(listed: Libraries, include: list[str], exclude: list[str]) -> Libraries:
    check_patterns("modules.include", include, listed)
    check_patterns("modules.exclude", exclude, listed)
    names = selected(listed, include, exclude)
    if listed and not names:
        raise InputError("modules.exclude leaves no module.")
    return {name: listed[name] for name in names}


def _read_modules(build: Build, libraries: Libraries, listed: Libraries) -> dict[str, Module]:
    """The `listed` modules, and those of the repository that they import."""
    toolchain, root = Toolchain.load(build), locations.project(build)

    def owner(module: str) -> lakefile.Library | None:
        holders = (each for each in reversed(libraries.values()) if each.may_hold(module))
        present = (each for each in holders if (root / each.folder / module_file(module)).exists())
        return listed.get(module) or next(present, None)

    modules: dict[str, Module] = {}
    pending = listed
    while pending:
        files = {name: str(library.folder / module_file(name)) for name, library in pending.items()}
        headers = _headers(toolchain, root, list(files.values()))
        for (name, library), (text, imports) in zip(pending.items(), headers, strict=True):
            inside = [each for each in imports if owner(each)]
            file = os.path.relpath(root / files[name], build.source.resolve())
            facts = (file, key_of(text), len(text.encode()), inside, imports)
            modules[name] = Module(name, library.name, name in listed, *facts)
        wanted = {each for name in pending for each in modules[name].imports} - modules.keys()
        pending = {name: holder for name in sorted(wanted) if (holder := owner(name))}
    if PLACEHOLDER_MODULE in modules:
        raise InputError(f"The repository has a module {PLACEHOLDER_MODULE}. That name is the placeholder's.")
    return in_import_order(modules)


def in_import_order(modules: dict[str, Module]) -> dict[str, Module]:
    try:
        order = TopologicalSorter({name: modules[name].imports for name in sorted(modules)}).static_order()
        return {name: modules[name] for name in order}
    except CycleError as error:
        raise InputError(f"These modules import each other: {' <- '.join(error.args[1])}.") from None


def _grading_options(library: lakefile.Library, heartbeats: int) -> Options:
    """Warnings cost nothing, and no library's budget is lowered. A budget of 0 is unlimited."""
    options = {name: value for name, value in library.options.items() if name != "warningAsError"}
    own = int(options.get("maxHeartbeats", heartbeats))
    return options | {"maxHeartbeats": own and max(own, heartbeats)}


def _build_imports(toolchain: Toolchain, root: Path, project: Project) -> None:
    deps.prebuild(toolchain, root, project.dependencies, project.external)
    search = [deps.core_library(toolchain), *project.dependencies.lean_path]
    for module in project.modules.values():
        for name in module.external:
            if not deps.is_built(name, search):
                raise _no_such_import(module.file, name)


def run(build: Build) -> Project:
    toolchain, root, settings = Toolchain.load(build), locations.project(build), build.settings
    libraries = lakefile.libraries(root, lambda: toolchain)
    wanted = wanted_libraries(build, libraries)
    kept = build.root / "build" / "deps"
    dependencies = deps.fetch(toolchain, root, kept, settings["source"]["compile_mathlib"])
    listed = _selected(_listed(toolchain, root, libraries, wanted), **settings["modules"])
    modules = _read_modules(build, libraries, listed)
    used, heartbeats = {module.library for module in modules.values()}, settings["grading"]["max_heartbeats"]
    options = {name: _grading_options(each, heartbeats) for name, each in libraries.items() if name in used}
    project = Project(modules, options, dependencies)
    _build_imports(toolchain, root, project)
    project.save(build)
    return project
