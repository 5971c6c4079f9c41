"""A repository's libraries, and the Lean options of each."""

import tempfile
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fluidlean.core.errors import InputError
from fluidlean.toolchain.toolchain import Toolchain


@dataclass(frozen=True)
class Library:
    name: str
    # Relative to the repository.
    folder: Path
    # Its modules are these, or lie below them.
    stems: list[str]
    options: dict[str, Any]

    def may_hold(self, module: str) -> bool:
        return any(f"{module}.".startswith(f"{stem}.") for stem in self.stems)


def libraries(project: Path, toolchain: Callable[[], Toolchain]) -> dict[str, Library]:
    """In the lakefile's order. Only a lakefile.lean needs the toolchain: Lake evaluates it for us."""
    package = _package(project, toolchain)
    found = {}
    for library in package.get("lean_lib", []):
        name, globs = library["name"], library.get("globs", [])
        globs = [globs] if isinstance(globs, str) else globs
        found[name] = Library(
            name,
            folder=Path(package.get("srcDir", "")) / library.get("srcDir", ""),
            stems=[
                *library.get("roots", [name]),
                *(glob.removesuffix(".+").removesuffix(".*") for glob in globs),
            ],
            options=_options(package) | _options(library),
        )
    return found


def _package(project: Path, toolchain: Callable[[], Toolchain]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        path = project / "lakefile.toml"
        if (project / "lakefile.lean").exists():
            path = Path(scratch) / "lakefile.toml"
            toolchain().lake(project, "translate-config", "toml", str(path), doing="read lakefile.lean")
        elif not path.exists():
            raise InputError("The repository has no lakefile.toml or lakefile.lean at its top.")
        try:
            package = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise InputError(f"The repository's lakefile.toml is not TOML: {error}") from None
    if not all(isinstance(library, dict) and "name" in library for library in package.get("lean_lib", [])):
        raise InputError("A lean_lib of the repository's lakefile.toml has no name.")
    return package


def _options(config: dict[str, Any]) -> dict[str, Any]:
    options = dict(_flatten(config.get("leanOptions", {}), ""))
    words = iter([*config.get("weakLeanArgs", []), *config.get("moreLeanArgs", [])])
    for word in words:
        if word.startswith("-D"):
            name, _, text = (word[2:] or next(words, "")).partition("=")
            options[name] = int(text) if text.isdecimal() else {"true": True, "false": False}.get(text, text)
    return options


def _flatten(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list):
        for item in value:
            yield (item["name"], item["value"]) if isinstance(item, dict) else tuple(item)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _flatten(inner, f"{name}.{key}".lstrip("."))
    else:
        yield name, value
