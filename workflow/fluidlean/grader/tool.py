"""Runs the Lean tool's commands, each in a child of a fork server that is kept for the next."""

import atexit
import os
import resource
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import Struct, convert
from msgspec.structs import replace

from fluidlean.core import machine
from fluidlean.core.machine import MB
from fluidlean.grader import bubblewrap, jobs
from fluidlean.grader.errors import Fault
from fluidlean.grader.jobs import Killed, Limits, Runaway
from fluidlean.grader.pristine import module_file
from fluidlean.grader.records import Header, Imports, Name, Prepare, Prepared, StubContext
from fluidlean.judge.confine.process import ForkServer
from fluidlean.judge.confine.sandbox import Runtime

__all__ = ["MB", "Killed", "Limits", "Runaway", "Runtime"]

WANTED_DESCRIPTORS = 1 << 16
# The most that a job holds, which is while its fork server starts, and those of an idle fork server.
JOB_DESCRIPTORS, IDLE_DESCRIPTORS = 10, 2
# How many modules one fork server keeps: with memory to spare, and without.
MOST_SLOTS, FEWEST_SLOTS = 32, 2
# How many idle fork servers may stay besides two for each core, and the memory of one that has no imports.
SPARE_SERVERS, EMPTY_MB = 32, 60


class BadImports(Fault):
    """The imports do not load. If a submission chose them, that is a verdict."""


def search_path(runtime: Runtime) -> list[Path]:
    """The folders in which Lean looks for a module, in its order."""
    return [*runtime.lean_path, runtime.prefix / "lib" / "lean"]


class ServerState(Struct, frozen=True):
    """What a fork server has done before the job: loaded `imports`, and run a stub as far as `upto`."""

    runtime: Runtime
    imports: Imports | None = None
    stub_context: StubContext | None = None
    upto: int = 0
    # The tactics of library search whose index it has built.
    searches: list[str] = []

    def _stamps(self, modules: Iterable[str]) -> list[int]:
        """A build may compile an import anew, so its file counts too."""
        files = (lib / module_file(name, ".olean") for lib in self.runtime.lean_path[:1] for name in modules)
        return [file.stat().st_ctime_ns for file in files if file.exists()]

    def own_part(self) -> object:
        """What cannot change in a slot."""
        lines = self.imports.header.imports if self.imports else ()
        return self.imports, self._stamps(
            line.rpartition("import ")[2].removeprefix("all ") for line in lines
        )

    def fixed_part(self) -> object:
        """What cannot change in a fork server."""
        if self.imports and (shared := self.imports.shared):
            return self.runtime, shared, self.imports.extensions, self.imports.table, self._stamps(shared)
        return self.runtime, self.own_part()


class _Slot(Struct, eq=False):
    """One module in a fork server."""

    number: int
    own_part: object
    stub_context: StubContext | None
    upto: int = -1
    searches: list[str] = []


class _Loaded(Struct, eq=False):
    server: ForkServer
    fixed_part: object
    imports: Imports | None
    # The least recently used first. The next job sees the last.
    slots: list[_Slot] = []
    size_mb: int = EMPTY_MB

    def serves_only(self, header: Header) -> bool:
        return bool(self.imports and not self.imports.shared and self.imports.header == header)

    def find(self, own_part: object, stub_context: StubContext | None) -> _Slot | None:
        fitting = (slot for slot in reversed(self.slots) if slot.own_part == own_part)
        return next(
            (slot for slot in fitting if stub_context is None or stub_context == slot.stub_context), None
        )

    def advance(self, wanted: ServerState, own_part: object, most_mb: int) -> list[Name] | None:
        """Makes it ready for the job, or else returns what Lean says of the shared imports."""
        slot, like = self.find(own_part, wanted.stub_context), self.find(own_part, None)
        is_current = slot and slot is self.slots[-1] and {*wanted.searches} <= {*slot.searches}
        if not wanted.imports or (slot and is_current and wanted.upto <= slot.upto):
            return None
        # A slot that gets its first stub stays the same slot.
        kept = slot or (like if like and like.stub_context is None else None)
        is_full = len(self.slots) >= (MOST_SLOTS if self.size_mb < most_mb else FEWEST_SLOTS)
        old = kept or (self.slots[0] if is_full else None)
        new = _Slot(
            old.number if old else len(self.slots), own_part, (slot or wanted).stub_context, wanted.upto
        )
        start, stub_context = slot or like, None if slot else wanted.stub_context
        request = Prepare(
            wanted.imports,
            stub_context,
            wanted.upto,
            wanted.searches,
            new.number,
            start.number if start else None,
        )
        prepared = convert(jobs.run(self.server, "prepare", request)[0], Prepared)
        jobs.require_spare_mappings(prepared.mappings, self.server)
        if prepared.problem:
            raise BadImports(f"Lean could not load the imports: {prepared.problem}")
        self.size_mb = prepared.size_mb
        if prepared.unshared is None:
            new.upto, new.searches = max(new.upto, slot.upto if slot else 0), wanted.searches
            self.slots = [*(each for each in self.slots if each is not old), new]
        return prepared.unshared


class _Servers:
    """The idle fork servers, the least recently used first, and the busy ones by thread."""

    def __init__(self) -> None:
        bubblewrap.require_linux()
        self.lock = threading.Lock()
        self.idle: list[_Loaded] = []
        self.busy: dict[int, _Loaded] = {}
        spare = _raise_descriptor_limit() - JOB_DESCRIPTORS * machine.cores()
        self.most = max(1, min(SPARE_SERVERS + 2 * machine.cores(), spare // IDLE_DESCRIPTORS))
        self.most_mb = machine.memory_mb() // 4
        # With one server for each core, all of them then stay.
        self.most_mb_each = self.most_mb // (machine.cores() + 1)
        # By runtime, header and our choice of shared imports, those that Lean has asked for in its place.
        self.corrected: dict[object, list[Name]] = {}
        atexit.register(close)

    def take(self, wanted: ServerState, own_part: object, fresh: bool) -> _Loaded:
        """One that has the module, else the one that has waited longest: the others' threads may be back."""
        fixed = wanted.fixed_part()
        with self.lock:
            fitting = [each for each in self.idle if each.fixed_part == fixed and each.server.usable]
            ready = [each for each in reversed(fitting) if each.find(own_part, wanted.stub_context)]
            if found := None if fresh else next(iter(ready + fitting), None):
                self.idle.remove(found)
        return found or _Loaded(jobs.start(wanted.runtime), fixed, wanted.imports)

    def give(self, loaded: _Loaded) -> None:
        dropped: list[_Loaded] = []
        with self.lock:
            (self.idle if loaded.server.usable and not loaded.server.runtime.once else dropped).append(loaded)
            while len(self.idle) > self.most or sum(each.size_mb for each in self.idle[:-1]) > self.most_mb:
                dropped.append(self.idle.pop(0))
        for each in dropped:
            each.server.close()


def _raise_descriptor_limit() -> int:
    """Many systems start a process with room for 1,024, and let it ask for more."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    soft = max(soft, min(hard, WANTED_DESCRIPTORS))
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    return soft


@cache
def _servers(pid: int) -> _Servers:
    return _Servers()


@contextmanager
def fork_server(wanted: ServerState) -> Iterator[ForkServer]:
    """One in that state, which no other thread has meanwhile."""
    servers, imports = _servers(os.getpid()), wanted.imports
    choice = imports and (wanted.runtime, tuple(imports.header.imports), tuple(imports.shared))
    fresh = False
    while True:
        if imports and choice in servers.corrected:
            wanted = replace(wanted, imports=replace(imports, shared=servers.corrected[choice]))
        own_part = wanted.own_part()
        loaded = servers.busy[threading.get_ident()] = servers.take(wanted, own_part, fresh)
        try:
            try:
                more = loaded.advance(wanted, own_part, servers.most_mb_each)
            except Fault as fault:
                # The files of the modules that it held before stay mapped, and may have used up the limit.
                # Lean reports that in many ways, so only a fresh server can show that the imports are bad.
                if not (fresh := bool(loaded.slots) and not isinstance(fault, Killed)):
                    raise
                loaded.server.kill()
                continue
            if more is None:
                yield loaded.server
                return
            servers.corrected[choice] = [*wanted.imports.shared, *more] if wanted.imports and more else []
        finally:
            servers.give(servers.busy.pop(threading.get_ident()))


def call(
    state: ServerState,
    command: str,
    request: object,
    limits: Limits | None = None,
    threads: int = 1,
    data: bytes = b"",
) -> tuple[Any, bytes]:
    """The result and the data of one command. Raises Runaway, or Fault when the fault is ours."""
    with fork_server(state) as server:
        return jobs.run(server, command, request, limits, threads, data)


def run(
    runtime: Runtime,
    command: str,
    request: object,
    *,
    limits: Limits | None = None,
    writable: Sequence[Path] = (),
) -> Any:
    """The result of a command that loads its own imports, if it needs any."""
    stack_mb = limits.stack_mb if limits else runtime.stack_mb
    runtime = replace(runtime, writable=tuple(writable), stack_mb=stack_mb, once=bool(writable))
    return call(ServerState(runtime), command, request, limits)[0]


def close(threads: Collection[int | None] = (), imports: Imports | None = None) -> None:
    """Ends the idle fork servers, or those for just these `imports`, and the jobs of these threads."""
    servers = _servers(os.getpid())
    with servers.lock:
        ending = [each for each in servers.idle if not imports or each.serves_only(imports.header)]
        servers.idle = [each for each in servers.idle if each not in ending]
    for thread, loaded in list(servers.busy.items()):
        if thread in threads:
            loaded.server.kill()
    for each in ending:
        each.server.close()
