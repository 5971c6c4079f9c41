"""Runs the Lean tool under hard caps, and says which step was to blame when it runs away."""

import json
import os
import resource
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fluidlean.core.errors import Fault
from fluidlean.grader import sandbox
from fluidlean.grader.verdict import Reason

MB = 1 << 20
# Lean starts a few threads beside its pool, and the stack of each counts against the data limit.
SPARE_THREADS = 4
# One more starts before Lean reads the setting for stacks.
EARLY_STACK_MB = 1024


@dataclass(frozen=True)
class Limits:
    """The caps on one submission. docs/config.md explains each."""

    memory_mb: int
    stack_mb: int
    proof_seconds: float
    module_seconds: float
    output_mb: int
    olean_mb: int
    source_mb: float
    depth: int
    runaways: int


@dataclass(frozen=True)
class Runtime:
    """Where Lean is, and what it may import. With `bwrap`, it sees nothing else."""

    prefix: Path
    tool: Path
    lean_path: tuple[Path, ...] = ()
    bwrap: Path | None = None


class Runaway(Exception):
    """The tool was stopped, or died, in the step `step` at the place `at`."""

    def __init__(self, reason: Reason, detail: str, step: str, at: Any) -> None:
        super().__init__(detail)
        self.reason, self.detail, self.step, self.at = reason, detail, step, at


class _Watch:
    """What the tool has said so far."""

    def __init__(self) -> None:
        self.last: dict[str, Any] = {}
        self.errors = b""

    def runaway(self, reason: Reason, detail: str, step: str | None = None) -> Exception:
        if "step" not in self.last:
            return Fault(f"Lean could not load the imports: {detail}.")
        return Runaway(reason, detail, step or self.last["step"], self.last["at"])

    def follow(
        self, process: "subprocess.Popen[bytes]", limits: Limits | None, loaded: Callable[[], None]
    ) -> None:
        """Reads until the tool closes its output, or passes a cap. Calls `loaded` at the first step."""
        assert process.stdout and process.stderr
        started = stepped = time.monotonic()
        pending, written = bytearray(), 0
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ)
            selector.register(process.stderr, selectors.EVENT_READ)
            while selector.get_map():
                for key, _ in selector.select(0.25):
                    chunk = os.read(key.fd, MB)
                    written += len(chunk)
                    if not chunk:
                        selector.unregister(key.fileobj)
                    elif key.fileobj is process.stderr:
                        # The interpreter's stack trace would push out the message above it.
                        said = (line for line in chunk.splitlines(True) if not line.startswith(b"#"))
                        self.errors = (self.errors + b"".join(said))[-4000:]
                    else:
                        pending += chunk
                        if b"\n" in chunk:
                            *lines, rest = pending.split(b"\n")
                            pending, stepped, first = rest, time.monotonic(), not self.last
                            self.last = next(filter(None, map(_parse, reversed(lines))), self.last)
                            if first and "step" in self.last:
                                loaded()
                if limits:
                    self._enforce(limits, written, time.monotonic() - started, time.monotonic() - stepped)

    def _enforce(self, limits: Limits, written: int, in_all: float, in_step: float) -> None:
        if written > limits.output_mb * MB:
            raise self.runaway("output_limit", f"printed more than {limits.output_mb} MB")
        if in_all > limits.module_seconds:
            raise self.runaway("timeout", f"took more than {limits.module_seconds:g} s in all", "module")
        if "step" in self.last and in_step > limits.proof_seconds:
            raise self.runaway("timeout", f"took more than {limits.proof_seconds:g} s")

    def death(self, code: int, limits: Limits | None) -> Exception:
        """Why the tool ended without a result."""
        text = self.errors.decode(errors="replace").strip()
        if code in (-signal.SIGKILL, 128 + signal.SIGKILL):
            return Fault("Lean was killed from outside, most likely because the machine ran out of memory.")
        if text.startswith("bwrap:"):
            return Fault(f"The sandbox cannot start: {text}. {sandbox.ADVICE}")
        if limits:
            if "stack overflow" in text.lower() or "deep recursion" in text:
                return self.runaway("stack_overflow", f"overflowed a stack of {limits.stack_mb} MB")
            if any(
                sign in text for sign in ("out of memory", "bad_alloc", "allocate memory", "create thread")
            ):
                return self.runaway("memory", f"needed more than {limits.memory_mb} MB of memory")
            if code == -signal.SIGXFSZ or "file too large" in text.lower():
                return self.runaway("output_limit", f"compiled to more than {limits.olean_mb} MB")
            if self.last.get("step") in ("run", "check") and code != 1:
                return self.runaway("proof_error", f"crashed Lean: {text[-300:]}")
        return Fault(f"The Lean tool failed with exit code {code}: {text}")


def _parse(line: bytes | bytearray) -> Any:
    """A line of the protocol, or None. An imported module may print lines of its own as it loads."""
    return json.loads(line) if line.startswith((b'{"at":', b'{"step":', b'{"result":')) else None


def _cap_memory(pid: int, limits: Limits, threads: int) -> None:
    """A hard cap on all that a process allocates.

    The data limit also counts the .olean files, which Lean maps as writable and which are gigabytes for
    Mathlib. So it is set once they are loaded, and leaves room for them.
    """
    size = (limits.memory_mb + limits.stack_mb * (threads + SPARE_THREADS) + EARLY_STACK_MB) * MB
    with suppress(FileNotFoundError, ProcessLookupError):  # It has already ended.
        for line in Path(f"/proc/{pid}/maps").read_bytes().splitlines():
            span, access, _, _, inode = line.split(maxsplit=5)[:5]
            if access == b"rw-p" and inode != b"0":
                start, stop = span.split(b"-")
                size += int(stop, 16) - int(start, 16)
        inherited = resource.prlimit(pid, resource.RLIMIT_DATA)[1]
        size = size if inherited == resource.RLIM_INFINITY else min(size, inherited)
        resource.prlimit(pid, resource.RLIMIT_DATA, (size, size))


def run(
    runtime: Runtime,
    command: str,
    request: Mapping[str, Any],
    *,
    limits: Limits | None = None,
    threads: int = 1,
    readable: Sequence[Path] = (),
    writable: Sequence[Path] = (),
) -> Any:
    """The result of one command of the tool. Raises Runaway, or Fault when the fault is ours."""
    words = [str(runtime.tool), command, str(runtime.prefix)]
    environment = {
        "LEAN_PATH": os.pathsep.join(map(str, runtime.lean_path)),
        "LD_LIBRARY_PATH": str(runtime.prefix / "lib"),
        "LEAN_NUM_THREADS": str(threads),
        "PATH": str(runtime.prefix / "bin"),
        # conda-forge's Lean allocates with glibc, which is faster with a larger cache for each thread.
        "GLIBC_TUNABLES": "glibc.malloc.tcache_count=4096",
    }
    needed = [runtime.prefix, runtime.tool, *runtime.lean_path, *readable]
    if missing := [path for path in needed if not path.exists()]:
        raise Fault(f"{missing[0]} is missing. Run the build again to restore it.")
    watch = _Watch()
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as info:
        if runtime.bwrap:
            bwrap, *options = sandbox.command(runtime.bwrap, needed, writable)
            words = [bwrap, "--info-fd", str(info.fileno()), *options, *words]
        if limits:
            caps = f"ulimit -c 0 && ulimit -f {limits.olean_mb * MB // 512}"
            words = ["/bin/sh", "-c", f'{caps} && exec "$@"', "sh", *words]
            environment["LEAN_STACK_SIZE_KB"] = str(limits.stack_mb * 1024)

        stdin.write(json.dumps(request, ensure_ascii=False).encode() + b"\n")
        stdin.seek(0)
        pipe, kept = subprocess.PIPE, [info.fileno()] if runtime.bwrap else []
        with subprocess.Popen(
            words, stdin=stdin, stdout=pipe, stderr=pipe, env=environment, pass_fds=kept
        ) as process:

            def loaded() -> None:
                if limits:
                    pid = json.loads(os.pread(kept[0], MB, 0))["child-pid"] if kept else process.pid
                    _cap_memory(pid, limits, threads)

            try:
                watch.follow(process, limits, loaded)
            except BaseException:
                process.kill()
                raise
    if "result" not in watch.last:
        raise watch.death(process.returncode, limits)
    return watch.last["result"]
