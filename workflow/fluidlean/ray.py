"""`fluidlean.ray.Grader`: one grader on each node of the Ray cluster that this process is on."""

import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from fluidlean.episode.routing import IN_FLIGHT, Node, RoutedGrader, Unreachable
from fluidlean.grader.errors import Fault, InputError
from fluidlean.grader.verdict import Verdict
from fluidlean.scoring import batch
from fluidlean.scoring.datasets import Folder, folders
from fluidlean.scoring.scorer import Row

# How often Ray is asked which nodes it has.
_POLL_SECONDS = 5


class _OnNode:
    """It opens the datasets at its first call, so that a failure reaches the caller as it is."""

    def __init__(self, dirs: list[str], cores: int | None) -> None:
        self._dirs, self._cores, self._lock = dirs, cores, threading.Lock()
        self._grader: batch.Grader | None = None

    def call(self, method: str, *arguments: object) -> Any:
        with self._lock:
            self._grader = self._grader or batch.Grader(self._dirs, self._cores)
        return getattr(self._grader, method)(*arguments)


class Grader(RoutedGrader):
    """`dir` is a pack, or several, at the same path on every node. Call `ray.init` first.

    Each node grades on `cores` cores, or on all that Ray knows it to have. None is reserved, and a node with
    none gets no grader. Nodes that join are used, and the answers of one that dies go to the others.
    """

    def __init__(
        self,
        dir: Folder | Iterable[Folder],
        cores: int | None = None,
        *,
        retries: int = 6,
        timeout: float = 3600,
    ) -> None:
        if not ray.is_initialized():
            raise InputError("fluidlean.ray uses the cluster that this process is on. Call ray.init() first.")
        super().__init__(retries, timeout)
        self._dirs, self._cores = [str(Path(each).expanduser().absolute()) for each in folders(dir)], cores
        self._actors: dict[str, Any] = {}
        self._alive: list[Node] = []
        self._polled, self._polling = -float("inf"), threading.Lock()
        try:
            self._open_everywhere()
        except BaseException:
            self.close()
            raise

    def _open_everywhere(self) -> None:
        if not self._nodes():
            raise InputError("No node of the Ray cluster has a CPU.")
        for node, opened in [(each, self._actors[each.name].call.remote("modules")) for each in self._alive]:
            try:
                self._modules = ray.get(opened)
            except RayError as error:
                cause = error.cause if isinstance(error, RayTaskError) else error
                raise Fault(f"The grader cannot start on the node {node.name}: {cause}") from None

    def close(self) -> None:
        super().close()
        with self._polling:
            while self._actors and ray.is_initialized():
                ray.kill(self._actors.popitem()[1])

    def _nodes(self) -> Sequence[Node]:
        with self._polling:
            if time.monotonic() > self._polled + _POLL_SECONDS and not self._pool.closed:
                known = {node.name: node for node in self._alive}
                cpus = {each["NodeID"]: each["Resources"].get("CPU") for each in ray.nodes() if each["Alive"]}
                self._alive = [
                    known.get(name) or self._start(name, cpus[name]) for name in cpus if cpus[name]
                ]
                self._polled = time.monotonic()
            return self._alive

    def _start(self, name: str, cpus: float) -> Node:
        there = NodeAffinitySchedulingStrategy(name, soft=False)
        actor = ray.remote(_OnNode).options(
            num_cpus=0, max_concurrency=IN_FLIGHT, max_restarts=-1, scheduling_strategy=there
        )
        self._actors[name] = actor.remote(self._dirs, self._cores or max(1, int(cpus)))
        return Node(name)

    def _call(self, node: Node, deadline: float, method: str, *arguments: object) -> Any:
        try:
            asked = self._actors[node.name].call.remote(method, *arguments)
            return ray.get(asked, timeout=max(1, deadline - time.monotonic()))
        except (RayError, KeyError) as error:
            raise Unreachable(error) from None

    def _modules_on(self, node: Node) -> Mapping[str, str]:
        return dict(self._call(node, time.monotonic() + self._timeout, "modules"))

    def _prepare_on(self, node: Node, rows: list[Row], deadline: float) -> None:
        self._call(node, deadline, "prepare", rows)

    def _score_on(self, node: Node, rows: list[Row | None], deadline: float) -> list[Verdict]:
        return list(self._call(node, deadline, "score", rows))
