"""`Grader`'s interface over graders on several machines. Each module goes to one, which keeps it loaded."""

import hashlib
import threading
import time
from abc import abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TypeVar

from msgspec import Struct

from fluidlean.core.pool import CLOSED, WorkerPool
from fluidlean.grader.verdict import Verdict
from fluidlean.scoring.scorer import Row, Scorer, kept_of, task_rows

T = TypeVar("T")
_SENT = ("task", "dataset", "answer", "workspace")
# The most rows in a request. With this many requests under way, a node's modules spill over to the next.
_BATCH, IN_FLIGHT, _MOST_REQUESTS = 8, 128, 4096
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 10


class Unreachable(Exception):
    """The node gave no verdict, and another may."""


class Full(Unreachable):
    """It is only busy, so this does not count as a failure."""


class Node(Struct):
    name: str
    busy: int = 0
    # How long it is left alone after a failure, and until when.
    pause: float = 0
    resting: float = 0

    def rest(self) -> None:
        if self.resting <= (now := time.monotonic()):  # Requests that fail together count once.
            self.pause = min(_LONGEST_PAUSE, 2 * self.pause or _FIRST_PAUSE)
            self.resting = now + self.pause


def rank(node: str, module: str) -> bytes:
    """Rendezvous hashing: a module goes to the node of the lowest rank, whatever other nodes come or go."""
    return hashlib.sha256(f"{node}\0{module}".encode(errors="surrogatepass")).digest()


class RoutedGrader(Scorer):
    """Grading changes nothing on a node, so a request that fails is sent again, to another if there is one.

    A row gets an `error` after `retries` failures for each node, or after `timeout` seconds.
    """

    def __init__(self, retries: int, timeout: float) -> None:
        self._retries, self._timeout = retries, timeout
        self._pool, self._lock = WorkerPool(_MOST_REQUESTS), threading.Lock()
        self._modules: Mapping[str, str] | None = None

    @abstractmethod
    def _nodes(self) -> Sequence[Node]: ...

    @abstractmethod
    def _score_on(self, node: Node, rows: list[Row | None], deadline: float) -> list[Verdict]:
        """Like the two below, it raises Unreachable."""

    @abstractmethod
    def _prepare_on(self, node: Node, rows: list[Row], deadline: float) -> None: ...

    @abstractmethod
    def _modules_on(self, node: Node) -> Mapping[str, str]:
        """The module of each single card, by its task's id."""

    def close(self) -> None:
        self._pool.close(wait=False)

    def prepare(self, task_ids: Iterable[str | Row]) -> None:
        """Has each card's node start to load it, and returns. A failure is left for its answers to meet."""
        rows = [_sent(row) for row in task_rows(task_ids)]
        self._learn_modules()
        for module, places in self._by_module(rows).items():
            self._pool.submit(partial(self._prepare, module, [rows[place] for place in places]))

    def _learn_modules(self) -> None:
        """Until a node has told them, rows go by their tasks."""
        for node in self._nodes():
            if self._modules is None and node.resting <= time.monotonic():
                with suppress(Unreachable):
                    self._modules = self._modules_on(node)

    def _by_module(self, rows: Sequence[object]) -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, row in enumerate(rows):
            task = str(row.get("task")) if isinstance(row, Mapping) else ""
            places[(self._modules or {}).get(task, task)].append(place)
        return places

    def _stream(self, rows: Iterator[Row]) -> Iterator[Verdict]:
        """The rows' other keys stay here, so they need not be JSON."""
        self._learn_modules()
        pending: deque[tuple[Row, Future[list[Verdict]], int]] = deque()

        def oldest() -> Verdict:
            row, request, index = pending.popleft()
            return (kept_of(row) if isinstance(row, Mapping) else {}) | request.result()[index]

        try:
            while batch := list(islice(rows, _BATCH)):
                started: dict[int, tuple[Future[list[Verdict]], int]] = {}
                for module, places in self._by_module(batch).items():
                    sent = [_sent(batch[at]) if isinstance(batch[at], Mapping) else None for at in places]
                    request = self._pool.submit(partial(self._score, module, sent))
                    started |= {place: (request, index) for index, place in enumerate(places)}
                pending += ((row, *started[place]) for place, row in enumerate(batch))
                while pending and (pending[0][1].done() or len(pending) > self._ahead()):
                    yield oldest()
            while pending:
                yield oldest()
        finally:
            for _, request, _ in pending:
                request.cancel()

    def _ahead(self) -> int:
        return _BATCH * IN_FLIGHT * max(1, len(self._nodes()))

    def _prepare(self, module: str, rows: list[Row]) -> None:
        self._deliver(module, lambda node, deadline: self._prepare_on(node, rows, deadline))

    def _score(self, module: str, rows: list[Row | None]) -> list[Verdict]:
        try:
            return self._deliver(module, lambda node, deadline: self._score_on(node, rows, deadline))
        except Unreachable as cause:
            return [{"error": f"Not graded: {cause}"} for _ in rows]

    def _deliver(self, module: str, send: Callable[[Node, float], T]) -> T:
        deadline, failures, cause = time.monotonic() + self._timeout, 0, CLOSED
        while failures <= self._retries * len(self._nodes()) and (node := self._take(module, deadline)):
            try:
                result, node.pause = send(node, deadline), 0
                return result
            except Unreachable as error:
                node.rest()
                failures += not isinstance(error, Full)
                cause = f"{node.name} failed: {error}"
            finally:
                with self._lock:
                    node.busy -= 1
        raise Unreachable(cause)

    def _take(self, module: str, deadline: float) -> Node | None:
        """The module's first node that neither rests nor has its fill, once there is one."""
        while not self._pool.closed and (now := time.monotonic()) < deadline:
            nodes = self._nodes()
            with self._lock:
                ready = (node for node in nodes if node.resting <= now and node.busy < IN_FLIGHT)
                if node := min(ready, key=lambda each: rank(each.name, module), default=None):
                    node.busy += 1
                    return node
            time.sleep(_FIRST_PAUSE)
        return None


def _sent(row: Row) -> Row:
    return {key: row[key] for key in _SENT if key in row}
