"""The entries that hold Lean, the grader and the corpus, for an image or a pack."""

import importlib.metadata
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from fluidlean.core import code, shipped
from fluidlean.core.build import Build
from fluidlean.grader import second_kernel
from fluidlean.grader.kit import Kit
from fluidlean.scoring.open import PACKAGES_LINK
from fluidlean.ship.credit import Credit
from fluidlean.ship.images import layout
from fluidlean.ship.oci.entries import Entry, document, link_copies, tree
from fluidlean.ship.papers import text_files

# A toolchain also has a C compiler, static libraries and indexes for editors. Proving needs none of them.
PROGRAMS = ("lean", "lake", "leanchecker", "leanir", "leantar", "cadical")
UNUSED = (".a", ".ilean")
# The compiler's own libraries: LLVM's in elan's toolchains, and GCC's in conda-forge's.
COMPILER = re.compile(r"lib(LLVM|clang|lld|LTO|Remarks|cc1\.|(a|hwa|l|t|ub)san\.)")
# Lake writes these, with this machine's paths, before each compile or link, and never reads them.
SCRATCH = (".setup.json", ".rsp")
SOURCES = PurePosixPath("src/lean")
# The parts of a kit that name this machine's paths. Lake compiles the lakefiles in the last again.
LOCAL = ("kit.json", PACKAGES_LINK, "workspace/.lake/config")
# What `fluidlean` can do in an image.
COMMANDS = ("workspace", "grade", "score", "prompt", "search", "probe")

LAUNCHER = f"""#!/bin/sh
[ $# -gt 0 ] || set -- --help
command=$1
shift
case " $* " in *" --dir "* | *" --dir="*) ;; *) set -- --dir /{layout.KIT} "$@" ;; esac
exec /{layout.TOOLS}/bin/python3 -I -m fluidlean "$command" "$@"
"""


def toolchain(kit: Kit) -> Iterator[Entry]:
    def keep(path: PurePosixPath) -> bool:
        match path.parts:
            case [name]:
                return name in ("bin", "lib") or name.startswith("LICENSE")
            case ["bin", name]:
                return name in PROGRAMS
            case ["lib", name]:
                return name == "lean" or (".so" in name and not COMPILER.match(name))
        return path.suffix not in UNUSED

    yield from tree(kit.path(kit.settings["prefix"]), layout.TOOLCHAIN, keep)
    for name in ("lean", "lake"):
        yield Entry(f"{layout.COMMANDS}/{name}", link=f"/{layout.TOOLCHAIN}/bin/{name}")


def toolchain_sources(kit: Kit, holds_proof: Callable[[bytes], bool]) -> Iterator[Entry]:
    """Lean's own library, to read and search, less any file that has a proof of the corpus."""
    folder = kit.path(kit.settings["prefix"]) / SOURCES
    for entry in tree(folder, f"{layout.TOOLCHAIN}/{SOURCES}") if folder.is_dir() else ():
        if not (isinstance(entry.content, Path) and holds_proof(entry.content.read_bytes())):
            yield entry


def lean_tool(kit: Kit) -> Iterator[Entry]:
    yield Entry(layout.LEAN_TOOL, kit.path(kit.settings["tool"]))
    if command := kit.second_kernel:
        program = second_kernel.program(command, kit.path(kit.settings["prefix"]))
        yield Entry(f"{layout.COMMANDS}/{Path(command[0]).name}", program)


def dependencies(kit: Kit, target: str) -> Iterator[Entry]:
    if (packages := kit.path(PACKAGES_LINK)).is_dir():
        yield from _without_logs(
            tree(packages, target, lambda path: not path.name.endswith((".git", *SCRATCH)))
        )


def grader() -> Iterator[Entry]:
    """The commands and all that they import. Lean sources and samples are in folders that are no packages."""
    site = f"{layout.TOOLS}/lib/python{layout.PYTHON}/site-packages"
    used = {path for name in COMMANDS for path in code.code_files(f"fluidlean.cli.{name}")}
    for path in {shipped.PACKAGE / "__main__.py", *code.code_files("fluidlean.core.version"), *used}:
        if path.with_name("__init__.py").exists():
            yield document(f"{site}/{path.relative_to(shipped.PACKAGE.parent)}", path)
    # Pure Python over the image's numpy. It ranks lemmas for `prompt` and `search`, and grades nothing.
    for file in importlib.metadata.files("bm25s") or ():
        if (file.parts[0] == "bm25s" and file.suffix == ".py") or file.name.startswith("LICENSE"):
            yield document(f"{site}/{file}", Path(file.locate()))
    yield Entry(f"{layout.COMMANDS}/fluidlean", LAUNCHER.encode())
    for folder in (layout.HOME, layout.WORKSPACE):
        yield Entry(folder, owner=layout.AGENT)


def papers(build: Build, target: str) -> list[Entry]:
    return [Entry(target), *(document(f"{target}/{path.name}", path) for path in text_files(build))]


def licences(credit: Credit, target: str) -> list[Entry]:
    return [document(f"{target}/{name}", content) for name, content in credit.documents().items()]


def kit_files(kit: Kit, target: str) -> Iterator[Entry]:
    """All but kit.json and the dependencies."""
    return _without_logs(tree(kit.root, target, lambda path: str(path) not in LOCAL))


def kit_settings(kit: Kit, target: str, packages: str, **programs: str) -> Entry:
    """kit.json, for a machine that has the dependencies and the programs at these paths."""
    folders = (kit.path(each).relative_to(kit.path(PACKAGES_LINK)) for each in kit.settings["lean_path"])
    settings = kit.settings | programs | {"lean_path": [f"{packages}/{folder}" for folder in folders]}
    return document(f"{target}/kit.json", json.dumps(settings, indent=1).encode())


def corpus(kit: Kit, credit: Credit) -> Iterator[Entry]:
    """The kit, with the image's paths. Its workspace shares the compiled stubs with the grader."""
    yield from link_copies(kit_files(kit, layout.KIT))
    prefix, tool, bwrap = f"/{layout.TOOLCHAIN}", f"/{layout.LEAN_TOOL}", f"/{layout.TOOLS}/bin/bwrap"
    yield kit_settings(kit, layout.KIT, f"/{layout.PACKAGES}", prefix=prefix, tool=tool, bwrap=bwrap)
    if kit.path(PACKAGES_LINK).is_dir():
        yield Entry(f"{layout.KIT}/{PACKAGES_LINK}", link=f"/{layout.PACKAGES}")
    yield from licences(credit, layout.CREDIT)


def _without_logs(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Lake decides by a trace's hashes. Its log and its list of inputs only record the build's paths."""
    for entry in entries:
        if isinstance(entry.content, Path) and entry.path.endswith(".trace") and "/.lake/" in entry.path:
            text = entry.content.read_bytes()
            if text.startswith(b"{") and "depHash" in (trace := json.loads(text)):
                entry = replace(entry, content=json.dumps(trace | {"log": [], "inputs": []}).encode())
        yield entry
