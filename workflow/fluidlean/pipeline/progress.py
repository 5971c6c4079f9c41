"""What the terminal shows of a build: a bar of modules while it runs, and a summary at its end."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tqdm import tqdm

from fluidlean.pipeline import hashes
from fluidlean.protocols import tally

VERBS = (("stub", "stubbed"), ("regrade", "re-graded"))


def _stage(root: Path) -> str:
    """The latest job to have written to its log, of those that have not ended."""
    logs = (path for path in (root / "build" / "logs").glob("*.log") if path.stem != "snakemake")
    stages = [
        (not (root / hashes.path(path.stem)).exists(), path.stat().st_mtime, path.stem) for path in logs
    ]
    return max(stages, default=(False, 0, "starting"))[2].replace("_", " ")


def follow(root: Path, process: "subprocess.Popen[bytes]") -> None:
    """Returns when the process has ended. In a log, the bar is written once a minute."""
    every = 1 if sys.stderr.isatty() else 60
    with tqdm(
        desc="starting",
        bar_format="{desc} [{elapsed}]",
        leave=False,
        mininterval=every,
        miniters=0,
        delay=every,
        smoothing=0.05,
    ) as bar:
        while True:
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
                return
            with suppress(OSError):  # A job may just be removing its log.
                bar.set_description_str(_stage(root), refresh=False)
            done, planned = tally.read(root)
            bar.bar_format = "{desc} [{elapsed}]"
            if done != planned:
                counts = (f"{verb} {done[kind]}/{planned[kind]}" for kind, verb in VERBS if planned[kind])
                bar.set_description_str(f"modules {', '.join(counts)}", refresh=False)
                bar.total, bar.bar_format = planned.total(), "{desc} |{bar}| {elapsed}, {remaining} left"
            bar.update(done.total() - bar.n)


def summary(root: Path) -> str:
    results = root / "build" / "results"
    lines = (results / "summary.txt").read_text(encoding="utf-8").splitlines()
    return "\n".join([*lines, f"Data: {root / 'data'}", f"Report: {results / 'report.html'}"])
