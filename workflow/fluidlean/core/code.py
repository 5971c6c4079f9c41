"""Which of our files a module's results depend on, derived from its imports."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from fluidlean.core.files import key_of, key_of_files, sha256_of
from fluidlean.core.graphs import reached
from fluidlean.core.shipped import LEAN, PACKAGE

# Python's parser would take half a second of each grade. A test holds this against it.
IMPORT = re.compile(r"^ *(?:from (fluidlean[\w.]*) import (\([^)]*\)|.*)|import (fluidlean[\w.]*))", re.M)
GENERATED = ("__pycache__", ".lake", "lake-manifest.json")


@cache
def _source(module: str) -> Path | None:
    """None for a name that is no module, or for a module that an image leaves out."""
    base = PACKAGE.joinpath(*module.split(".")[1:])
    return next((path for path in (base / "__init__.py", Path(f"{base}.py")) if path.is_file()), None)


@cache
def imports(module: str) -> frozenset[str]:
    """Those inside functions too. A module that imports by name may import any of its own package."""
    if not (path := _source(module)):
        raise ModuleNotFoundError(f"{module} is no module of FluidLean")
    text, found = path.read_text(encoding="utf-8"), set()
    for parent, names, whole in IMPORT.findall(text):
        members = [f"{parent}.{name}" for name in re.findall(r"(?<!as )\b\w+\b(?<!\bas)", names)]
        found |= {member if _source(member) else parent for member in members} | {whole}
    if re.search(r"\bimport_module\(", text):
        below = (each.relative_to(PACKAGE.parent).with_suffix("") for each in path.parent.rglob("*.py"))
        found |= {".".join(each.parts).removesuffix(".__init__") for each in below}
    return frozenset(name for name in found if name and _source(name))


def _data(folder: Path) -> Iterator[Path]:
    for entry in os.scandir(folder):
        if entry.name in GENERATED or entry.name.startswith(".") or entry.name.endswith(".py"):
            continue
        if not entry.is_dir():
            yield Path(entry)
        elif not Path(entry, "__init__.py").exists():
            yield from _data(Path(entry))


@cache
def data_files(folder: Path) -> tuple[Path, ...]:
    """What is no Python in a folder, and in those below it that are no packages: Lean, rungs, templates."""
    return tuple(sorted(_data(folder)))


def code_files(module: str) -> list[Path]:
    """The module, all that it imports, and the data of their packages and of those above them."""
    sources = {path for name in reached([module], imports) if (path := _source(name))}
    packages = {folder for path in sources for folder in path.parents if folder.is_relative_to(PACKAGE)}
    headers = {path for folder in packages if (path := folder / "__init__.py").exists()}
    return sorted(sources | headers | {path for folder in packages for path in data_files(folder)})


_sha256_of = cache(sha256_of)


@cache
def code_key(module: str) -> str:
    """Changes with any of `code_files`, and not with where the package is installed."""
    return key_of([(str(path.relative_to(PACKAGE)), _sha256_of(path)) for path in code_files(module)])


@cache
def tool_source() -> str | None:
    """Changes with the source of the Lean tool. None in an image, which has only the compiled tool."""
    if not (PACKAGE / "lean").is_dir():
        return None
    return key_of_files(file for folder in LEAN for file in data_files(PACKAGE / folder))
