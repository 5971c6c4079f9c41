"""What the terminal shows of a build: a bar of modules while it runs, and a summary at its end."""

import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tqdm import tqdm

from fluidlean.core.files import read_json


def _stage(root: Path) -> str:
    logs = (root / "build" / "logs").glob("*.log")
    stages = [(path.stat().st_mtime, path.stem) for path in logs if path.stem != "snakemake"]
    return max(stages, default=(0, "starting"))[1].replace("_", " ")


def _steps(root: Path) -> tuple[Counter[str], Counter[str]]:
    """How many modules are done, and planned, for each kind of job."""
    done, planned = Counter[str](), Counter[str]()
    finished = {path.stem for path in (root / "build" / "work" / "jobs").glob("*")}
    for name, job in read_json(root / "build" / "work" / "plan.json").items():
        kind = name.partition("-")[0]
        planned[kind] += len(job["modules"])
        done[kind] += len(job["modules"]) * (name in finished)
    return done, planned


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
            done, planned = Counter[str](), Counter[str]()
            with suppress(OSError):  # There is no plan yet, or a job is just removing its log.
                bar.set_description_str(_stage(root), refresh=False)
                done, planned = _steps(root)
            bar.bar_format = "{desc} [{elapsed}]"
            if done != planned:
                stubs, grades = (f"{done[kind]}/{planned[kind]}" for kind in ("stub", "regrade"))
                bar.set_description_str(f"modules stubbed {stubs}, re-graded {grades}", refresh=False)
                bar.total, bar.bar_format = planned.total(), "{desc} |{bar}| {elapsed}, {remaining} left"
            bar.update(done.total() - bar.n)


def summary(root: Path) -> str:
    results = root / "build" / "results"
    lines = (results / "summary.txt").read_text(encoding="utf-8").splitlines()
    return "\n".join([*lines, f"Data: {root / 'data'}", f"Report: {results / 'report.html'}"])
