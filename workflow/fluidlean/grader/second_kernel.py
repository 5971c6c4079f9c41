"""`grading.second_kernel`: another checker must accept each claim that the judge's kernel has accepted.

The checker has the command line of `leanchecker`. It replays one module, which our tool writes from the data
that the judge read. It can only refuse.
"""

import math
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from fluidlean.core.machine import MB
from fluidlean.grader import bubblewrap, tool
from fluidlean.grader.errors import Fault
from fluidlean.grader.jobs import OUT_OF_MEMORY, Limits
from fluidlean.grader.tool import ServerState
from fluidlean.grader.verdict import Refusal
from fluidlean.judge.confine import sandbox
from fluidlean.judge.records import Checked

MODULE = "FluidLeanClaims"
SHOWN_BYTES = 2000


def words(setting: str | None, resolve: Callable[[str], Path]) -> list[str]:
    """The config's command, with each path in it made absolute."""
    return [str(resolve(w)) if "/" in w and w[0] != "-" else w for w in shlex.split(setting or "")]


def program(command: Sequence[str], prefix: Path) -> Path:
    """On another machine than the build's, such as in an image, it is found by its name."""
    search = os.pathsep.join([str(prefix / "bin"), *os.get_exec_path()])
    for name in (command[0], Path(command[0]).name):
        if found := shutil.which(name, path=search):
            return Path(found).resolve()
    raise Fault(f"grading.second_kernel is {command[0]}, which is no program here. Put it on the PATH.")


class SecondKernel:
    """Lives for one submission to `module`. `judge` is the state in which the judge read its `constants`."""

    def __init__(
        self, command: Sequence[str], judge: ServerState, limits: Limits, module: str, constants: bytes
    ) -> None:
        self._command = [str(program(command, judge.runtime.prefix)), *command[1:]]
        self._judge, self._limits, self._module, self._constants = judge, limits, module, constants
        self._deadline = time.monotonic() + limits.module_seconds

    def refusals(self, checked: Sequence[Checked], transparent: list[int]) -> dict[int, Refusal]:
        """By index, for the claims that the judge accepted. All are tried at once, then each alone."""
        claims = [each.index for each in checked if each.is_claim and each.accepted]
        rejected = [each.index for each in checked if not each.accepted]
        if not (claims and (together := self._objection(claims, transparent, rejected))):
            return {}
        if together.repeatable and (broken := self._objection([], [], rejected)) and broken.repeatable:
            raise Fault(f"grading.second_kernel does not work. A module with no proof {broken.detail}")
        found: dict[int, Refusal] = {}
        for claim in claims:
            earlier = [index for index in transparent if index < claim and index not in found]
            if refusal := (together if len(claims) == 1 else self._objection([claim], earlier, rejected)):
                found[claim] = refusal
        return found

    def _objection(self, claims: list[int], transparent: list[int], rejected: list[int]) -> Refusal | None:
        if time.monotonic() > self._deadline:
            return Refusal("timeout", "was not repeated by the second kernel, whose time was over")
        with tempfile.TemporaryDirectory(prefix="fluidlean-claims-") as scratch:
            folder = Path(scratch).resolve()
            assert self._judge.imports
            imports = replace(self._judge.imports, extensions=False, table=None)
            request = {"module": self._module, "header": imports.header, "olean": f"{folder}/{MODULE}.olean"}
            numbers = {"claims": claims, "transparent": transparent, "rejected": rejected}
            runtime = replace(self._judge.runtime, writable=(folder,), once=True)
            imports_mb, _ = tool.call(
                ServerState(runtime, imports),
                "write-claims",
                request | numbers,
                self._limits,
                1,
                self._constants,
            )
            return self._run(folder, imports_mb, self._limits.proof_seconds * (len(claims) + 1))

    def _run(self, folder: Path, imports_mb: int, seconds: float) -> Refusal | None:
        runtime, limits = self._judge.runtime, self._limits
        if not runtime.bwrap:
            raise Fault(f"grading.second_kernel runs only under bubblewrap. {bubblewrap.ADVICE}")
        files = [path for path in map(Path, self._command) if path.is_absolute() and path.exists()]
        confined = sandbox.command(runtime.bwrap, [runtime.prefix, *runtime.lean_path, folder, *files], [])
        memory_kb = (imports_mb + limits.caps(1).memory_mb) * 1024
        caps = (
            f"ulimit -t {math.ceil(seconds)}; ulimit -d {memory_kb}; ulimit -f {limits.output_mb * MB // 512}"
        )
        environment = {
            "LEAN_SYSROOT": str(runtime.prefix),
            "LEAN_PATH": os.pathsep.join(map(str, [folder, *runtime.lean_path])),
            "LD_LIBRARY_PATH": str(runtime.prefix / "lib"),
            "LEAN_NUM_THREADS": "1",
            "LEAN_STACK_SIZE_KB": str(limits.stack_mb * 1024),
            "PATH": str(runtime.prefix / "bin"),
        }
        with tempfile.TemporaryFile() as output:
            try:
                code = subprocess.run(
                    ["/bin/sh", "-c", f'{caps}; exec "$@"', "sh", *confined, *self._command, MODULE],
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    timeout=limits.module_seconds,
                ).returncode
            except subprocess.TimeoutExpired:
                code = -signal.SIGKILL
            output.seek(0)
            return _refusal(code, output.read(SHOWN_BYTES).decode(errors="replace").strip())


def _refusal(code: int, said: str) -> Refusal | None:
    if signal.SIGKILL in (-code, code - 128):
        return Refusal("timeout", "took the second kernel too long")
    if code and any(sign in said for sign in OUT_OF_MEMORY):
        return Refusal("memory", "took the second kernel too much memory")
    return Refusal("kernel", f"fails in the second kernel: {said or f'exit code {code}'}") if code else None
