"""The Snakefile at 2,655 modules and 96 cores, Lean asleep: `python benchmarks/wide.py NEW_FOLDER`."""

import argparse
import os
import random
import statistics
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import replay
from measure import build, jobs, lake_files, new_folder
from simulate import ideal

from fluidlean.core.build import Build
from fluidlean.pipeline import config as configs
from fluidlean.protocols.repository import schedule
from fluidlean.protocols.repository.project import Project
from fluidlean.toolchain import bundled

MODULES, LEVELS, CORES = 2655, 100, 96
ASLEEP = ("stubs", "workspace", "ladder_corpus")
MACHINE = ("--cores", str(CORES), "--", "--resources", f"mem_mb={replay.MEMORY_MB}")


def _imports(modules: int, depth: int) -> dict[int, list[int]]:
    rng, levels = random.Random(0), [range(level, modules, depth) for level in range(depth)]
    return {
        index: rng.sample(levels[level - 1], 3) if level else []
        for level, members in enumerate(levels)
        for index in members
    }


def _corpus(folder: Path, imports: Mapping[int, list[int]]) -> dict[str, Any]:
    """Makes the repository, and returns its config."""
    files = lake_files("Wide", bundled.STD_TOOLCHAIN)
    for index, below in imports.items():
        own, lines = f"M{index:04}", [f"import Wide.M{each:04}" for each in below]
        lines.append(f"def {own}.f (n : Nat) := 2 * n + 1")
        for card in range(replay.CARDS):
            lines.append(
                f"theorem {own}.t{card} (a b : Nat) (h : a + {card} < b) : {own}.f a < {own}.f b := by"
            )
            lines += [
                *(f"  have := M{each:04}.t{card} a b h" for each in below),
                f"  unfold {own}.f",
                "  omega",
            ]
        files[f"Wide/{own}.lean"] = "\n".join(lines).encode()
    bundled.start(folder / "corpus")
    bundled.commit(folder / "corpus", files, "Add the corpus")
    settings = configs.load(configs.locate("nse"))["jobs"]
    source = {"url": "corpus", "commit": "main"}
    # The replayed stubs are copies, on which no single card can be graded.
    return {"source": source, "libraries": ["Wide"], "jobs": settings, "audit": {"alone": 0}}


def run(folder: Path, modules: int, depth: int) -> None:
    template, here = folder / "template", Path(__file__).resolve().parent
    # This also leaves the fixed rungs in the cache.
    build(template, _corpus(template, {0: [], 1: [], 2: [], 3: [0, 1, 2]}) | {"ladder": {"modules": 1}})
    config = _corpus(folder, _imports(modules, depth))
    search = os.pathsep.join(filter(None, [str(here / "sleeping"), str(here), os.environ.get("PYTHONPATH")]))
    cold = build(folder, config, *MACHINE, PYTHONPATH=search, **{replay.TEMPLATE: str(template)})

    listed = Project.load(Build.open(folder)).modules
    steps = schedule.stubs(listed) | schedule.regrades(listed.values(), config["jobs"])
    pooled = ideal(steps, {step: replay.seconds(*step) for step in steps}, CORES)
    best, costs = pooled + replay.adopting(listed, CORES) + replay.LADDER_SECONDS, jobs(folder)
    for name, cost in costs.items():
        print(f"{name}: {cost.wall:.1f} s, with {cost.cpu:.1f} s of CPU")
    print(f"Snakemake: {cold.cpu - sum(cost.cpu for cost in costs.values()):.1f} s of CPU")
    print(f"stubs and re-grades: {costs['stubs'].wall / pooled:.2f} times their ideal {pooled:.0f} s")
    asleep = sum(costs[job].wall for job in ASLEEP)
    awake = cold.cpu - sum(costs[job].cpu for job in ASLEEP)
    print(f"with the other jobs at their CPU time: {(asleep + awake) / best:.2f} times the ideal")
    print(f"whole build: {cold.wall:.0f} s, {cold.wall / best:.2f} times the ideal {best:.0f} s", flush=True)

    idle = [build(folder, config, *MACHINE) for _ in range(3)]
    assert "Nothing to be done" in (folder / "build/logs/snakemake.log").read_text()
    cpu, wall = (statistics.median(getattr(each, name) for each in idle) for name in ("cpu", "wall"))
    print(f"no-op: {wall:.1f} s, with {cpu:.1f} s of CPU, the median of three")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=new_folder)
    parser.add_argument("--modules", type=int, default=MODULES)
    parser.add_argument("--levels", type=int, default=LEVELS)
    args = parser.parse_args()
    if args.modules < 3 * args.levels:
        parser.error("each level needs three modules")
    run(args.folder, args.modules, args.levels)
