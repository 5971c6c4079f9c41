"""A repository's Lake dependencies: fetched at their pins, built once, and shared by every job."""

import os
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from fluidlean.core import store
from fluidlean.core.files import key_of, key_of_files, read_record, write_json
from fluidlean.grader import tool
from fluidlean.grader.errors import Fault, InputError
from fluidlean.grader.pristine import module_file
from fluidlean.toolchain.lakefile import plain
from fluidlean.toolchain.locations import is_remote
from fluidlean.toolchain.toolchain import Lean, Toolchain

MANIFEST_VERSION = "1.1.0"
PACKAGES = Path(".lake/packages")
# More of Mathlib than this takes hours to compile.
FEW_MODULES = 200


class Pin(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    """A package in a Lake manifest."""

    name: str
    type: str
    inherited: bool
    scope: str | None = None
    config_file: str | None = None
    manifest_file: str | None = None
    # Of a package by path.
    dir: str = ""
    # Of a package from git.
    url: str = ""
    rev: str = ""
    sub_dir: str | None = None

    @property
    def folder(self) -> str:
        return plain(self.name)

    def below(self, packages: Path) -> "Pin":
        """The same package, by its path in a folder of packages."""
        path = packages / self.folder / (self.sub_dir or "")
        return msgspec.structs.replace(self, type="path", dir=str(path), url="", rev="", sub_dir=None)


class _Manifest(msgspec.Struct, frozen=True, rename="camel"):
    packages: list[Pin] = []
    packages_dir: str | None = None


class Dependencies(msgspec.Struct, frozen=True):
    # Covers the toolchain's name and the pins.
    key: str
    # A folder with one package in each subfolder, or None without dependencies.
    packages: Path | None
    lean_path: list[Path]
    # Each package by its path below .lake/packages.
    pins: list[Pin]


def is_built(module: str, folders: Sequence[Path]) -> bool:
    return any((folder / module_file(module, ".olean")).exists() for folder in folders)


def core_library(toolchain: Toolchain) -> Path:
    return toolchain.prefix / "lib" / "lean"


def _identity(project: Path, pin: Pin) -> object:
    if pin.type == "git":
        return [pin.name, pin.rev, pin.sub_dir]
    folder = (project / pin.dir).resolve()
    files = [
        path
        for path in folder.rglob("*")
        if path.is_file()
        and {".lake", ".git"}.isdisjoint(path.relative_to(folder).parts)
        and not (project.is_relative_to(folder) and path.is_relative_to(project))
    ]
    return [pin.name, sorted(str(path.relative_to(folder)) for path in files), key_of_files(files)]


def _manifest(toolchain: Toolchain, project: Path) -> _Manifest:
    path = project / "lake-manifest.json"
    if not path.exists():
        toolchain.lake(project, "update", "--keep-toolchain", doing="resolve the dependencies")
    try:
        return read_record(path, _Manifest)
    except ValueError as error:
        raise InputError(f"The repository's lake-manifest.json cannot be read: {error}") from None


def downloads_mathlib(project: Path) -> bool:
    with suppress(OSError, ValueError):  # `fetch` makes a missing manifest, and reports a broken one.
        pins = read_record(project / "lake-manifest.json", _Manifest).packages
        return any(pin.name == "mathlib" and is_remote(pin.url) for pin in pins)
    return False


def remove_setups(folder: Path) -> None:
    """Lake writes one before each compile and never reads it again. Each lists a module's whole closure."""
    for path in folder.rglob("*.setup.json"):
        path.unlink()


def _uncompiled(mathlib: Path) -> int:
    built = mathlib / ".lake" / "build" / "lib" / "lean"
    sources = (path.relative_to(mathlib) for path in (mathlib / "Mathlib").rglob("*.lean"))
    return sum(not (built / path.with_suffix(".olean")).exists() for path in sources)


def get_mathlib(toolchain: Lean, project: Path, mathlib: Path, may_compile: bool) -> None:
    """`cache get` exits 0 when downloads fail, so what it leaves out is counted."""
    if not shutil.which("curl", path=toolchain.search_path) and not may_compile:
        raise InputError("Mathlib's cache is downloaded with curl, which is not on the PATH. Install it.")
    for _ in range(2):
        try:
            toolchain.lake(project, "exe", "cache", "get", doing="download Mathlib's cache")
        except InputError:
            if not may_compile:
                raise
        if (missing := _uncompiled(mathlib)) <= FEW_MODULES:
            break
    if missing > FEW_MODULES and not may_compile:
        raise InputError(
            f"Mathlib's cache left out {missing:,} modules. Check the network and run the same command. "
            "If this Mathlib or toolchain has no cache, set source.compile_mathlib: that takes hours."
        )
    toolchain.lake(project, "build", "@mathlib", doing="build Mathlib")


def _copy_package(package: Path, target: Path, project: Path) -> None:
    """It may be a folder above the project, whose proofs must not ship with it."""

    def left_out(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if name == ".git" or Path(folder, name) == project]

    shutil.copytree(package, target, ignore=left_out, ignore_dangling_symlinks=True, dirs_exist_ok=True)


def _download(toolchain: Lean, project: Path, pins: list[Pin], local: Path, compile_mathlib: bool) -> None:
    """Into the clone itself, as its authors do, since Mathlib's cache looks for the packages there."""
    toolchain.lake(project, "env", "true", doing="fetch the dependencies")
    for pin in pins:
        if pin.name == "mathlib":
            get_mathlib(toolchain, project, project / (pin.dir or pin.below(local).dir), compile_mathlib)
    for pin in pins:
        if pin.type == "path":
            _copy_package((project / pin.dir).resolve(), local / pin.folder, project)


def fetch(toolchain: Toolchain, project: Path, kept: Path, compile_mathlib: bool = False) -> Dependencies:
    """Leaves `project` using the packages in `kept`, which are fetched unless it has these pins."""
    manifest = _manifest(toolchain, project)
    pins = manifest.packages
    key = key_of(toolchain.name, [_identity(project, pin) for pin in pins])
    if not pins:
        return Dependencies(key, None, [], [])
    packages, local = kept.resolve() / key[:16] / "packages", project / (manifest.packages_dir or PACKAGES)
    overrides = project / ".lake" / "package-overrides.json"
    overrides.unlink(missing_ok=True)
    if local.is_symlink():
        local.unlink()
    if not packages.exists():
        _download(toolchain, project, pins, local, compile_mathlib)
        packages.parent.mkdir(parents=True, exist_ok=True)
        local.rename(packages)
    shutil.rmtree(local, ignore_errors=True)
    local.parent.mkdir(parents=True, exist_ok=True)
    local.symlink_to(os.path.relpath(packages, local.parent))
    moved = [pin.below(local.relative_to(project)) for pin in pins if pin.type == "path"]
    write_json(overrides, {"schemaVersion": MANIFEST_VERSION, "version": MANIFEST_VERSION, "packages": moved})
    folders = toolchain.lean_path(project, "load the dependencies")
    lean_path = [folder for folder in folders if folder.is_relative_to(packages)]
    for folder in lean_path:
        folder.mkdir(parents=True, exist_ok=True)
    return Dependencies(key, packages, lean_path, [pin.below(PACKAGES) for pin in pins])


def prebuild(
    toolchain: Toolchain, project: Path, dependencies: Dependencies, modules: Collection[str]
) -> None:
    """Builds those of `modules` that the toolchain lacks. Lake skips what is up to date."""
    wanted = sorted(module for module in modules if not is_built(module, [core_library(toolchain)]))
    if wanted and dependencies.packages:
        toolchain.lake(
            project, "build", *(f"+{module}" for module in wanted), doing="build the imported modules"
        )
        remove_setups(dependencies.packages)


def axiom_table(
    toolchain: Toolchain,
    dependencies: Dependencies,
    modules: Collection[str],
    axioms: Sequence[str],
    cache: Path,
) -> Path:
    """Which constants of `modules` rest on other axioms. It spares each grade a walk through Mathlib."""
    if is_built("Mathlib", dependencies.lean_path):
        modules = ["Mathlib"]  # The same for every commit, and it covers what a submission may add.
    request = {"imports": sorted(modules), "axioms": sorted(axioms)}

    def make(folder: Path) -> None:
        try:
            table = tool.run(toolchain.runtime(dependencies.lean_path), "axioms", request)
        except Fault as error:
            if "already contains" not in str(error):
                raise
            # Two of the modules cannot be imported together. The judge walks what the table lacks.
            table = {"modules": [], "tainted": []}
        write_json(folder / "axioms.json", table)

    key = store.key(__name__, toolchain.key, dependencies.key, request)
    return store.Store(cache / "store" / "axioms").folder(key, make) / "axioms.json"


def import_graph(
    toolchain: Toolchain, dependencies: Dependencies, modules: Collection[str], cache: Path
) -> Path:
    """What `modules` import, directly or not. The grader chooses the shared imports from it."""

    def make(folder: Path) -> None:
        graph = tool.run(toolchain.runtime(dependencies.lean_path), "import-graph", sorted(modules))
        write_json(folder / "outside.json", graph)

    key = store.key(__name__, toolchain.key, dependencies.key, sorted(modules))
    return store.Store(cache / "store" / "imports").folder(key, make) / "outside.json"
