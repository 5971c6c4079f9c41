"""`fluidlean.Grader`: many answers in, their verdicts out."""

import hashlib
import json
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import TypeVar

from fluidlean.core import machine
from fluidlean.core.machine import MB
from fluidlean.core.pool import CLOSED, WorkerPool
from fluidlean.grader import tool
from fluidlean.grader.errors import Fault, FluidLeanError, InputError
from fluidlean.grader.kit import Kit
from fluidlean.grader.verdict import Verdict
from fluidlean.scoring.datasets import Datasets, Folder
from fluidlean.scoring.grade import grade, grade_answer, prepare
from fluidlean.scoring.scorer import Row, Scorer, kept_of, task_rows
from fluidlean.scoring.stream import Pending, error_text, in_order

T = TypeVar("T")

# A row whose Lean is killed this often gets an error.
TRIES = 3
# Rows that are read ahead for each core. Work is grouped among them.
AHEAD = 256
# The verdicts that are kept for answers that come again. Each counts for 1 kB more than its text.
RECENT_BYTES, ENTRY_BYTES = 16 * MB, 1024


class Grader(Scorer):
    """Grades rows of `task` and `answer` or `workspace` on the dataset in `dir`, or on several of them.

    Any number of threads may call `score`, and they share the `cores`. `sandbox=False` skips bubblewrap.
    """

    def __init__(
        self, dir: Folder | Iterable[Folder], cores: int | None = None, *, sandbox: bool = True
    ) -> None:
        if cores is not None and (not isinstance(cores, int) or cores < 1):
            raise InputError(f"cores is {cores!r}, and must be a whole number above 0.")
        self._datasets, self._sandbox = Datasets(dir, sandbox=sandbox), sandbox
        self._pool, self._lock = WorkerPool(cores or machine.cores(), tool.close), threading.Lock()
        self._running: dict[bytes, Future[str]] = {}
        self._recent: OrderedDict[bytes, str] = OrderedDict()
        self._recent_bytes = 0
        source_mb = max(part.limits.source_mb for kit in self._datasets.kits for part in kit.parts())
        # JSON may spell a character with three times its bytes.
        self.line_limit = int(3 * source_mb * MB) + MB

    def close(self) -> None:
        """Ends the Lean processes. Rows that are still to be graded get an `error`."""
        self._pool.close()
        tool.close()

    def prepare(self, task_ids: Iterable[str | Row]) -> None:
        """Starts to load these single cards, and returns. An id may be a row with `task` and `dataset`.

        A fault on the way is not raised here: the card's answers will meet it.
        """
        for kit, task, group in dict.fromkeys([*map(self._locate, task_rows(task_ids))]):
            self._pool.submit(partial(prepare, kit, task, sandbox=self._sandbox), group)

    def modules(self) -> dict[str, str]:
        """The module of each single card, by its task's id."""
        return {task: module for kit in self._datasets.kits for task, module in kit.single_cards().items()}

    def _score_all(self, rows: Sequence[Row]) -> list[Verdict]:
        return [each.verdict() for each in [*map(self._start, rows)]]

    def _stream(self, rows: Iterator[Row]) -> Iterator[Verdict]:
        """Another thread reads ahead."""
        return in_order(map(self._start, rows), AHEAD * self._pool.cores)

    def _start(self, row: object) -> Pending:
        if not isinstance(row, Mapping):
            problem = (
                row if isinstance(row, InputError) else "A row must be an object with `task` and `answer`."
            )
            return Pending({}, error_text(problem))
        kept = kept_of(row)
        size = sum(len(value) for value in row.values() if isinstance(value, str | bytes))
        try:
            return Pending(kept, self._submit(row), size)
        except FluidLeanError as error:
            return Pending(kept, error_text(error), size)

    def _locate(self, row: Row) -> tuple[Kit, str, Hashable]:
        """The row's dataset and task, and the group of jobs that need the same module loaded."""
        if not isinstance(task := row.get("task"), str):
            raise InputError("A row needs `task`, a task's id.")
        kit = self._datasets.kit_for(task, row.get("dataset"))
        return kit, task, (kit, kit.task(task).modules[0])

    def _submit(self, row: Row) -> Future[str] | str:
        if self._pool.closed:
            raise Fault(CLOSED)
        (kit, task, group), answer, workspace = self._locate(row), row.get("answer"), row.get("workspace")
        if (answer is None) == (workspace is None):
            raise InputError("A row needs either `answer` or `workspace`.")
        if answer is None:
            if not isinstance(workspace, str | Path) or "\0" in str(workspace) or not str(workspace):
                raise InputError("`workspace` must be a folder's path.")
            folder = Path(os.path.expanduser(workspace)).absolute()  # noqa: PTH111
            whole = partial(grade, kit, task, folder, sandbox=self._sandbox, pool=self._pool)
            return self._pool.submit(lambda: json.dumps(self._attempt(whole)), group)
        if not isinstance(answer, str | bytes):
            raise InputError(f"`answer` must be text, and is {type(answer).__name__}.")
        data = answer.encode(errors="surrogatepass") if isinstance(answer, str) else answer
        key = hashlib.sha256(b"%d\0%s\0%s" % (id(kit), task.encode(), data)).digest()
        with self._lock:
            if key in self._recent:
                self._recent.move_to_end(key)
                return self._recent[key]
            if key not in self._running:
                self._running[key] = self._pool.submit(partial(self._answer, key, kit, task, data), group)
            return self._running[key]

    def _answer(self, key: bytes, kit: Kit, task: str, data: bytes) -> str:
        """The verdict as JSON, which is small, and gives each row that shares it a copy."""
        text, repeatable = "", False
        try:
            verdict, repeatable = self._attempt(partial(grade_answer, kit, task, data, sandbox=self._sandbox))
            return (text := json.dumps(verdict))
        finally:
            with self._lock:
                del self._running[key]
                if repeatable:
                    self._recent[key] = text
                    self._recent_bytes += len(text) + ENTRY_BYTES
                while self._recent_bytes > RECENT_BYTES:
                    self._recent_bytes -= len(self._recent.popitem(last=False)[1]) + ENTRY_BYTES

    def _attempt(self, grading: Callable[[], T], tries: int = TRIES) -> T:
        try:
            return grading()
        except (FluidLeanError, OSError) as error:
            if self._pool.closed:
                raise Fault(CLOSED) from None
            if isinstance(error, tool.Killed) and tries > 1:
                return self._attempt(grading, tries - 1)
            raise
