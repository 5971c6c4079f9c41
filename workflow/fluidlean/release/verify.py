"""Checks a data folder: against its manifest, against the published schemas, and against itself."""

import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fastjsonschema

from fluidlean.core import shipped
from fluidlean.core.errors import InputError
from fluidlean.core.files import read_json, sha256_of
from fluidlean.release.files import FORMAT_VERSION, MANIFEST
from fluidlean.release.rows import rows


def schema_of(path: Path, protocol: str) -> Any:
    name = path.name.split(".")[0]
    own = shipped.SCHEMAS / "data" / f"{protocol}_{name}.schema.yaml"
    return shipped.schema(f"data/{protocol}_{name}" if own.exists() else f"data/{name}")


def _checked(path: Path, protocol: str = "") -> Iterator[Any]:
    """The rows of a table, or the one object of another file, each valid under the file's schema."""
    schema = schema_of(path, protocol)
    validate = fastjsonschema.compile(schema.get("items", schema))
    try:
        yield from map(validate, rows(path) if "items" in schema else [read_json(path)])
    except (OSError, ValueError, EOFError, RecursionError, zlib.error) as error:
        raise InputError(f"{path} does not follow its schema: {error}") from None


def _manifest(data: Path) -> Any:
    if not (data / MANIFEST).is_file():
        raise InputError(f"There is no {data / MANIFEST}. Run `fluidlean build`, or pass --dir.")
    [manifest] = _checked(data / MANIFEST)
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{data} has format {manifest['format_version']}, from a newer FluidLean. Upgrade to read it."
        )
    for name, digest in manifest["files"].items():
        if not (data / name).is_file():
            raise InputError(f"{data / name} is missing.")
        if sha256_of(data / name) != digest:
            raise InputError(
                f"{data / name} has changed since it was built: its SHA-256 is not the manifest's."
            )
    return manifest


def verify(data: Path) -> Any:
    """The manifest of a sound folder. Raises an InputError at the first thing that is wrong."""
    manifest = _manifest(data)
    protocol = manifest["protocol"]

    def require(holds: bool, what: str) -> None:
        if not holds:
            raise InputError(f"{data} is not consistent: {what}.")

    cards = [
        (card["uid"], card["module"], card["graded"]) for card in _checked(data / "cards.json.gz", protocol)
    ]
    homes = {uid: row["name"] for row in _checked(data / "modules.json.gz", protocol) for uid in row["cards"]}
    tasks = [
        (task["id"], task["modules"], task["n_cards"]) for task in _checked(data / "tasks.json", protocol)
    ]
    [split] = _checked(data / "split.json", protocol)
    lines = (data / "drop_cards.txt").read_text(encoding="utf-8").splitlines()
    dropped = {line.partition("\t")[0] for line in lines if not line.startswith("#")}

    require(len(homes) == len(cards), "the modules do not list each card once")
    require(all(homes.get(uid) == module for uid, module, _ in cards), "a card is not in its module")
    require(
        dropped == {uid for uid, _, graded in cards if not graded}, "drop_cards.txt is not the ungraded cards"
    )
    require(set(split["train"]).isdisjoint(split["test"]), "something is on both sides of the split")
    sizes = Counter(module for _, module, graded in cards if graded)
    for task, modules, size in tasks:
        require(
            size == sum(sizes[module] for module in modules), f"the task {task} has not {size} graded cards"
        )
    for name, found in {"cards": len(cards), "tasks": len(tasks), "dropped": len(dropped)}.items():
        require(manifest["counts"][name] == found, f"there are {found} {name}, not the manifest's count")
    return manifest
