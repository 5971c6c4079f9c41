"""Where a grade keeps what it found out: a folder that the agent cannot write, or a dict in our memory."""

from pathlib import Path
from typing import Any, TypeVar

from fluidlean.core.files import stored, write_json
from fluidlean.core.records import decode, encode

T = TypeVar("T")
Cache = Path | dict[str, Any] | None


def recall(cache: Cache, key: str, kind: type[T]) -> T | None:
    if isinstance(cache, Path):
        found = stored(cache / f"{key}.json")
        return None if found is None else decode(kind, found)
    return cache.get(key) if cache else None


def remember(cache: Cache, key: str, record: object, *, repeatable: bool) -> None:
    """A folder outlives the machine's load, so it does not keep what a cap on time or memory decided."""
    if isinstance(cache, dict):
        cache[key] = record
    elif cache and repeatable:
        write_json(cache / f"{key}.json", encode(record))
