"""Where a grade keeps what it found out: a folder that the agent cannot write, or a dict in our memory."""

from pathlib import Path
from typing import Any

from fluidlean.core.files import read_json, write_json

Cache = Path | dict[str, Any] | None


def recall(cache: Cache, key: str) -> Any:
    """What was remembered under `key`, or None."""
    if isinstance(cache, Path):
        return read_json(cache / f"{key}.json") if (cache / f"{key}.json").exists() else None
    return cache.get(key) if cache else None


def remember(cache: Cache, key: str, value: Any, *, repeatable: bool) -> None:
    """A folder outlives the machine's load, so it does not keep what a cap on time or memory decided."""
    if isinstance(cache, dict):
        cache[key] = value
    elif cache and repeatable:
        write_json(cache / f"{key}.json", value)
