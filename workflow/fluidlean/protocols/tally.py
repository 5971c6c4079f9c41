"""How far a long job is. The job writes it beside its log, and the launcher shows it."""

import threading
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from fluidlean.core.files import stored, write_json


def _files(root: Path) -> Iterable[Path]:
    return (root / "build" / "logs").glob("*.tally")


class Tally:
    def __init__(self, root: Path, job: str, planned: Iterable[str]) -> None:
        """`planned` has the kind of each step."""
        self.path = root / "build" / "logs" / f"{job}.tally"
        self.planned, self.done = Counter(planned), Counter[str]()
        self.lock, self.written = threading.Lock(), 0.0

    def add(self, kind: str) -> None:
        with self.lock:
            self.done[kind] += 1
            if time.monotonic() > self.written + 1 or self.done == self.planned:
                write_json(self.path, [self.done, self.planned])
                self.written = time.monotonic()


def read(root: Path) -> tuple[Counter[str], Counter[str]]:
    """By kind, the steps that are done and those that are planned, over all jobs."""
    done, planned = Counter[str](), Counter[str]()
    for some, every in filter(None, map(stored, _files(root))):
        done.update(some)
        planned.update(every)
    return done, planned


def clear(root: Path) -> None:
    for path in _files(root):
        path.unlink(missing_ok=True)
