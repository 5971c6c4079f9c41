"""`fluidlean build`: runs the Snakefile in a folder, and shows progress in place of Snakemake's output."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from fluidlean.core import locks, shipped
from fluidlean.core.errors import FluidLeanError, InputError
from fluidlean.core.files import read_json
from fluidlean.pipeline import config, progress, stage

CONFIG, STARTED_IN = "FLUIDLEAN_CONFIG", "FLUIDLEAN_STARTED_IN"
# What the terminal says of each further target.
TARGETS = {
    "all": "",
    "images": "Images: {}/images",
    "exports": "Exports: {}/exports",
    "papers": "Papers: {}/papers",
    "upstream": "",
}


def _failure(root: Path, log: Path) -> str:
    if shutil.disk_usage(root).free < 16 << 20:
        return f"No space is left on the disk of {root}. Free some, and run the same command.\nLog: {log}"
    lines = [line for line in log.read_text(errors="replace").splitlines() if line.strip()]
    return stage.first_failure(root) or "\n".join(["Snakemake stopped:", *lines[-8:], f"Log: {log}"])


def _report(root: Path, targets: Sequence[str]) -> None:
    print(progress.summary(root))
    for target in targets:
        if TARGETS.get(target):
            print(TARGETS[target].format(root / "build"))
    if "upstream" in targets:
        compared = read_json(root / "build" / "results" / "upstream.json")
        print(
            "Upstream: no change in {cards:,} statements and {definitions:,} definitions".format(**compared)
        )


def build(root: Path, choice: str, targets: Sequence[str], cores: int | None, extra: Sequence[str]) -> None:
    path = config.locate(choice)
    config.load(path)  # A wrong config stops here, before anything is written.
    if unknown := [target for target in targets if target not in TARGETS]:
        raise InputError(f"There is no target {unknown[0]}. The targets are {', '.join(TARGETS)}.")
    root = root.resolve()
    log = root / "build" / "logs" / "snakemake.log"
    command = [sys.executable, "-m", "snakemake", *targets, "--snakefile", str(shipped.HOME / "Snakefile")]
    command += ["--directory", str(root), "--cores", str(cores or "all"), *extra]
    with locks.hold_folder(root) as held:
        stage.clear_failures(root)
        log.parent.mkdir(exist_ok=True)
        environment = os.environ | {CONFIG: str(path), STARTED_IN: str(Path.cwd()), locks.HELD: "1"}
        # What the user asks of Snakemake, such as a dry run, comes on standard output.
        with (
            log.open("wb") as errors,
            subprocess.Popen(command, env=environment, stderr=errors, pass_fds=[held.fileno()]) as process,
        ):
            signal.signal(signal.SIGTERM, lambda *_: process.send_signal(signal.SIGINT))
            progress.follow(root, process)
        if process.returncode:
            raise FluidLeanError(_failure(root, log))
    if {"-n", "--dry-run", "--dryrun"}.isdisjoint(extra) and (
        root / "build" / "work" / "published.json"
    ).exists():
        _report(root, targets)
