"""What the benchmarks share: timing a command with all its descendants, and small git repositories."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from fluidlean.pipeline.stage import COST


class Cost(NamedTuple):
    cpu: float
    wall: float
    # Of the largest single process, mapped files included.
    peak_mb: float


class JobCost(NamedTuple):
    wall: float
    cpu: float
    python: float


def measure(command: Sequence[str | Path], log: Path, cwd: Path | None = None, **environment: str) -> Cost:
    started = time.monotonic()
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, cwd=cwd, env=os.environ | environment, stdout=output, stderr=output
        )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command[0]} failed. See {log}")
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - started, usage.ru_maxrss / 1024)


def fluidlean(*arguments: str | Path) -> list[str | Path]:
    return [sys.executable, "-m", "fluidlean", *arguments]


def build(folder: Path, config: Mapping[str, Any], *words: str, **environment: str) -> Cost:
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    command = fluidlean("build", "--dir", folder, "--config", folder / "config.yaml", *words)
    return measure(command, folder / "last.log", None, **environment)


def jobs(folder: Path) -> dict[str, JobCost]:
    """What each job of a build says that it cost, in the order of their ends."""
    logs = sorted((folder / "build" / "logs").glob("*.log"), key=lambda path: path.stat().st_mtime_ns)
    said = {path.stem: re.search(COST.replace("{:.2f}", r"(\S+)"), path.read_text()) for path in logs}
    return {job: JobCost(*map(float, found.groups())) for job, found in said.items() if found}


def lake_files(library: str, toolchain: str) -> dict[str, bytes]:
    lakefile = f'name = "corpus"\n[[lean_lib]]\nname = "{library}"\nglobs = ["{library}.+"]\n'
    return {"lakefile.toml": lakefile.encode(), "lean-toolchain": toolchain.encode()}


def new_folder(text: str) -> Path:
    folder = Path(text).expanduser().resolve()
    if folder.exists() and any(folder.iterdir()):
        sys.exit(f"{folder} is not empty. A benchmark starts from nothing.")
    folder.mkdir(parents=True, exist_ok=True)
    return folder
