"""The part of a data/ folder that a comparison needs."""

import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from fluidlean.core.errors import InputError
from fluidlean.release.rows import rows

T = TypeVar("T")


class Card(NamedTuple):
    uid: str
    name: str
    module: str
    fingerprint: str
    meaning: str
    height: int | None
    split: str
    graded: bool


@dataclass(frozen=True)
class Snapshot:
    about: dict[str, Any]
    cards: list[Card]
    tasks: dict[str, dict[str, Any]]


def load(folder: Path) -> Snapshot:
    """Reads DIR or DIR/data."""
    folder = folder.expanduser()
    data = folder if (folder / "manifest.json").is_file() else folder / "data"
    if not (data / "manifest.json").is_file():
        raise InputError(f"{folder} holds no dataset: there is no manifest.json in it or in its data/.")
    return Snapshot(
        _read(
            data / "manifest.json", lambda manifest: {key: manifest[key] for key in ("commit", "toolchain")}
        ),
        _read(data / "cards.json.gz", lambda cards: [Card(*(c[key] for key in Card._fields)) for c in cards]),
        _read(data / "tasks.json", lambda tasks: {task["id"]: task for task in tasks}),
    )


def _read(path: Path, pick: Callable[[Any], T]) -> T:
    try:
        return pick(json.loads(path.read_bytes()) if path.name == "manifest.json" else rows(path))
    except KeyError as error:
        raise InputError(f"{path} lacks the field {error}. Build it again with this version.") from None
    except (OSError, EOFError, zlib.error, ValueError, TypeError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
