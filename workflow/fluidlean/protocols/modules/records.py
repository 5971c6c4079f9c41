"""What stubbing a module leaves behind. A record holds the original proofs, so it stays in build/work."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from fluidlean.core.build import Build
from fluidlean.core.files import read_json, write_json
from fluidlean.grader.pristine import Pristine


@dataclass(frozen=True)
class Record:
    pristine: Pristine
    # Covers all that the stub depends on besides the module's own text.
    inputs_key: str
    source_key: str
    # As the Lean tool reports them (Tool.Stub.Card), the given ones too.
    cards: list[dict[str, Any]]
    # The spans of the stub's comments and docstrings.
    comments: list[list[int]]
    # The name, fingerprint and mentions of each constant.
    constants: list[dict[str, Any]]
    # The cards whose `where` helpers are named from outside.
    shared_helpers: list[str]
    seconds: float

    @cached_property
    def proofs(self) -> dict[str, str]:
        """By uid, the proofs that the stub leaves out."""
        return {card["uid"]: card["proof"] for card in self.cards if card["given"] is None}


def path(build: Build, module: str) -> Path:
    return build.work / "records" / f"{module}.json"


def pristine_path(build: Build, module: str) -> Path:
    return build.kit / "modules" / f"{module}.json"


def modules(build: Build) -> list[str]:
    """Every module of the build, each after its imports."""
    return [module["name"] for module in read_json(build.work / "project.json")["modules"]]


def read(build: Build, module: str) -> Record:
    return Record(
        Pristine.from_json(read_json(pristine_path(build, module))), **read_json(path(build, module))
    )


def write(build: Build, record: Record) -> None:
    """The record comes last: it says that the module's files are whole."""
    pristine = record.pristine
    write_json(
        pristine_path(build, pristine.name), vars(pristine) | {"cards": list(map(vars, pristine.cards))}
    )
    fields = (name for name in record.__dataclass_fields__ if name != "pristine")
    write_json(path(build, pristine.name), {name: getattr(record, name) for name in fields})
