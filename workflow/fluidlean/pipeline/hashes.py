"""Each job lists the files that it wrote, with their hashes. A file that no longer matches reruns the job."""

# ruff: noqa: PTH114, PTH115, PTH118, PTH119 - a no-op may look at 200,000 files, and pathlib is slow

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import msgspec

from fluidlean.core.build import Written
from fluidlean.core.files import sha256_of, write_bytes

FOLDER = "build/hashes"
# A damaged file is deleted here, so that no stage reuses it. Elsewhere it stays until it is replaced.
REUSED = ("build/work/", "build/deps/", "build/images/")


class Entry(msgspec.Struct, array_like=True, frozen=True, gc=False):
    # Of a link, its target.
    sha256: str
    size: int
    modified: int


class Listing(msgspec.Struct):
    # By path, relative to the build's folder if it is inside.
    files: dict[str, Entry]
    units: list[str]
    # No two runs write the same list, so Snakemake reruns all that follows even if it is stopped in between.
    ended: int


def path(job: str) -> str:
    return f"{FOLDER}/{job}.json"


def _digest(file: str) -> str:
    return os.readlink(file) if os.path.islink(file) else sha256_of(Path(file))


def _walk(top: Path) -> Iterator[str]:
    if top.is_dir():
        for folder, folders, files in os.walk(top):
            links = [name for name in folders if os.path.islink(os.path.join(folder, name))]
            yield from (os.path.join(folder, name) for name in [*files, *links])
    elif os.path.lexists(top):
        yield str(top)


def _read(file: Path) -> Listing | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=Listing)
    except (OSError, ValueError):
        return None


class Lists:
    """The lists of one build. Snakemake deletes a job's output before the job, so each has a spare copy."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def _output(self, job: str) -> Path:
        return self.root / path(job)

    def _spare(self, job: str) -> Path:
        return self.root / FOLDER / "spare" / f"{job}.json"

    @cached_property
    def _all(self) -> dict[str, Listing]:
        spares = (self.root / FOLDER / "spare").glob("[!.]*.json")
        found = {file.stem: _read(self._output(file.stem)) or _read(file) for file in spares}
        return {job: listing for job, listing in found.items() if listing}

    def _is_whole(self, name: str, entry: Entry) -> bool:
        """A file is read only if its time has changed. A later stage may have rewritten it, and listed it."""
        file = os.path.join(self.root, name)
        try:
            status = os.lstat(file)
            if (status.st_size, status.st_mtime_ns) == (entry.size, entry.modified):
                return True
            entries = [entry, *(each.files[name] for each in self._all.values() if name in each.files)]
            alike = [each for each in entries if each.size == status.st_size]
            return any(each.modified == status.st_mtime_ns for each in alike) or (
                bool(alike) and _digest(file) in {each.sha256 for each in alike}
            )
        except OSError:
            return False

    def _damaged(self, listing: Listing) -> Iterator[str]:
        return (name for name, entry in listing.files.items() if not self._is_whole(name, entry))

    def damage(self, job: str) -> str | None:
        """The first file of the job that is lost or changed, if any. This writes nothing."""
        listing = _read(self._output(job))
        if listing is None:
            return path(job)
        if _read(self._spare(job)) != listing:
            return f"{FOLDER}/spare/{job}.json"
        return next(self._damaged(listing), None)

    def restore_spares(self) -> None:
        for file in (self.root / FOLDER).glob("[!.]*.json"):
            if not _read(self._spare(file.stem)) and _read(file):
                write_bytes(self._spare(file.stem), file.read_bytes())

    def discard_damaged(self, job: str) -> None:
        """Before the job runs again. Only its units stay listed, since it may be killed halfway."""
        if not (listing := _read(self._spare(job))):
            return
        self._all[job] = listing  # `write` takes the hashes of what stays from it.
        damaged = [name for name in self._damaged(listing) if name.startswith(REUSED)]
        whole = []
        for unit in listing.units:
            if hit := next((name for name in damaged if name.startswith(f"{unit}/")), None):
                print(f"{hit} is lost or changed, so {unit} is made anew.", flush=True)
                shutil.rmtree(self.root / unit, ignore_errors=True)
            else:
                whole.append(unit)
        for name in damaged:
            (self.root / name).unlink(missing_ok=True)
        inside = tuple(f"{unit}/" for unit in whole)
        kept = {name: entry for name, entry in listing.files.items() if name.startswith(inside)}
        write_bytes(self._spare(job), msgspec.json.encode(Listing(kept, whole, listing.ended)))

    def write(self, job: str, named: Iterable[Path], written: Written, threads: int) -> None:
        # The kit's files are linked into the workspace and the published kit, and are hashed once.
        known = {
            (os.path.basename(name), entry.size, entry.modified): entry.sha256
            for listing in self._all.values()
            for name, entry in listing.files.items()
            if entry.size > 1 << 16
        }

        def entry(file: str) -> Entry:
            status = os.lstat(file)
            facts = (status.st_size, status.st_mtime_ns)
            return Entry(known.get((os.path.basename(file), *facts)) or _digest(file), *facts)

        def relative(file: str | Path) -> str:
            return str(file).removeprefix(f"{self.root}/")

        files = sorted({file for top in [*named, *written.paths] for file in _walk(self.root / top)})
        with ThreadPoolExecutor(threads) as pool:
            entries = dict(zip(map(relative, files), pool.map(entry, files), strict=True))
        content = msgspec.json.encode(Listing(entries, [*map(relative, written.units)], time.time_ns()))
        write_bytes(self._spare(job), content)
        write_bytes(self._output(job), content)
