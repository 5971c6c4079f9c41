"""A repository's size, from its lakefile and its headers. It needs no dependency, and not our tool."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from operator import or_
from pathlib import Path

import msgspec

from fluidlean.core.build import Build
from fluidlean.core.files import read_json
from fluidlean.core.graphs import reached
from fluidlean.protocols.repository.project import selected, wanted_libraries
from fluidlean.protocols.workload import ModuleLoad, Workload, mappings_of
from fluidlean.toolchain import dependencies, lakefile, locations
from fluidlean.toolchain.toolchain import Lean, locate


class _Import(msgspec.Struct):
    module: str


class _Header(msgspec.Struct, rename="camel"):
    imports: list[_Import] = []
    is_module: bool = False


class _Parsed(msgspec.Struct):
    # `project` reports a header that cannot be read.
    result: _Header = msgspec.field(default_factory=_Header)


def _headers(lean: Lean, files: Iterable[Path]) -> list[_Header]:
    command: list[str | Path] = [lean.prefix / "bin" / "lean", "--deps-json", "--stdin"]
    listed = b"".join(bytes(file) + b"\n" for file in files)
    printed = subprocess.run(command, input=listed, capture_output=True, check=True).stdout
    return [each.result for each in msgspec.json.decode(printed, type=dict[str, list[_Parsed]])["imports"]]


def _listed(build: Build, libraries: dict[str, lakefile.Library], imports: dict[str, list[str]]) -> set[str]:
    """As in Lake: what a library's globs name, and what those import of the same library."""
    found: set[str] = set()
    for library in (libraries[name] for name in wanted_libraries(build, libraries)):
        own = set(filter(library.may_hold, imports))
        found |= own & reached(filter(library.names, own), lambda module: imports.get(module, ()))
    return set(selected(found, **build.settings["modules"]))


def _mappings(inside: dict[str, list[str]], headers: dict[str, _Header]) -> Iterator[tuple[str, int]]:
    """For each module in import order. `inside` has its imports from the repository."""
    outside: dict[str, int] = {}
    # A bit for each file of the repository that Lean maps: five for a `module`, and one for any other.
    mapped: dict[str, int] = {}
    with suppress(CycleError):  # `project` names the modules of the cycle.
        for index, name in enumerate(TopologicalSorter(inside).static_order()):
            external = {lakefile.plain(each.module) for each in headers[name].imports} - inside.keys()
            outside[name] = max([mappings_of(external), *(outside[each] for each in inside[name])])
            own = (0b11111 if headers[name].is_module else 1) << 5 * index
            mapped[name] = reduce(or_, (mapped[each] for each in inside[name]), own)
            yield name, outside[name] + mapped[name].bit_count()


def of(build: Build) -> Workload:
    name, root = read_json(build.work / "source.json")["toolchain"], locations.project(build)
    lean = Lean(name, locate(name, build.cache))
    libraries = lakefile.libraries(root, lambda: lean)
    files = {
        ".".join(Path(os.path.relpath(file, library.folder)).with_suffix("").parts): root / file
        for library in libraries.values()
        for file in library.files(root)
    }
    headers = dict(zip(files, _headers(lean, files.values()), strict=True))
    imports = {
        name: [lakefile.plain(each.module) for each in header.imports] for name, header in headers.items()
    }
    listed = _listed(build, libraries, imports)
    built = reached(listed, lambda module: imports.get(module, ())) & files.keys()
    inside = {name: [each for each in imports[name] if each in built] for name in sorted(built)}
    modules = {
        name: ModuleLoad(files[name].stat().st_size, mappings, inside[name], name in listed)
        for name, mappings in _mappings(inside, headers)
    }
    return Workload(modules, [lean], dependencies.downloads_mathlib(root))
