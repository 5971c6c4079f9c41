"""The cheat ladder's two stages: fixed rungs on a fixture, then rungs made from the corpus."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from fluidlean.audit.ladder import report, tricks
from fluidlean.audit.ladder.run import Bench, Outcome, attempt
from fluidlean.audit.ladder.rung import Rung, load
from fluidlean.core.build import Build
from fluidlean.core.files import read_record, sha256_of, write_json
from fluidlean.core.pool import WorkerPool
from fluidlean.core.store import Key, Store, key
from fluidlean.grader.errors import Fault
from fluidlean.grader.kit import Kit
from fluidlean.protocols import Fixture, audit_of

FIXTURE, RUNGS = Path(__file__).parents[1] / "fixture", Path(__file__).parents[1] / "rungs"
# What the fixed rungs count on, whatever the corpus allows.
FIXTURE_GRADING = {
    "extra_imports": ["Lean", "Std"],
    "axioms": ["propext", "Classical.choice", "Quot.sound"],
    "options": [],
}


def fixtures(build: Build) -> list[Fixture]:
    """One for each toolchain of the build, under its limits."""
    return list(audit_of(build).fixtures(build.variant(grading=build.settings["grading"] | FIXTURE_GRADING)))


def _climb(rungs: Mapping[Key, Rung], bench: Callable[[], Bench], store: Store, cores: int) -> list[Outcome]:
    """Runs the rungs that the store lacks. A build that asks for the same rungs meanwhile waits for them."""

    def run(made: Bench, each: Key) -> list[Outcome]:
        started, outcomes = time.monotonic(), attempt(rungs[each], made)
        if all(outcome.repeatable and outcome.ok for outcome in outcomes):
            store.put(each, outcomes)
        print(f"Climbed {rungs[each].name} in {time.monotonic() - started:.3f} s.\n", end="", flush=True)
        return outcomes

    with store.making(key(__name__, list(rungs))), WorkerPool(cores) as pool:
        found = {each: store.get(each, list[Outcome]) or [] for each in rungs}
        if due := [each for each in rungs if not found[each]]:
            started, made = time.monotonic(), bench()
            print(f"Made the bench in {time.monotonic() - started:.3f} s.", flush=True)
            found |= zip(due, pool.map(partial(run, made), due), strict=True)
    print(f"Ran {len(due)} of {len(rungs)} rungs.")
    return [outcome for some in found.values() for outcome in some]


def _climb_fixture(build: Build, fixture: Fixture, threads: int) -> list[Outcome]:
    grading = build.settings["grading"] | FIXTURE_GRADING
    rungs = [rung for rung in load(fixture.rungs) if grading["sandbox"] or not rung.needs_sandbox]
    return _climb(
        {key(__name__, grading, fixture.key, rung): rung for rung in rungs},
        lambda: Bench(fixture.make(build.work / "ladder" / "fixture"), grading["sandbox"]),
        build.shared_store("rungs"),
        threads,
    )


def fixed(build: Build, threads: int = 1) -> None:
    """Fails at once if a rung is wrong."""
    every = fixtures(build)
    outcomes = [
        replace(outcome, name=f"{outcome.name} on {fixture.toolchain}") if len(every) > 1 else outcome
        for fixture in every
        for outcome in _climb_fixture(build, fixture, threads)
    ]
    if wrong := [outcome for outcome in outcomes if not outcome.ok]:
        report.write(build.results, outcomes)
        raise Fault(
            f"The cheat ladder has {len(wrong)} wrong rungs on this toolchain and these settings. "
            f"The first is {wrong[0].name}: {wrong[0].faults[0]}\nSee {build.results / 'cheat_ladder.txt'}."
        )
    write_json(build.work / "ladder" / "fixed.json", outcomes)


def corpus(build: Build, threads: int = 1) -> None:
    """Writes the report on all rungs, right or wrong."""
    grading, store = build.settings["grading"], build.store("rungs")
    outcomes = read_record(build.work / "ladder" / "fixed.json", list[Outcome])
    used: list[Key] = []
    for part in Kit(build.kit).parts():
        # tasks.json says which cards count, and which may be cited.
        how = grading, part.settings["toolchain"], sha256_of(part.root / "tasks.json")
        rungs = {key(__name__, how, each): tricks.rung(each) for each in tricks.chosen(build, part)}
        bench = partial(Bench, part, grading["sandbox"], whole_workspace=False)
        outcomes += _climb(rungs, bench, store, threads)
        used += rungs
    store.evict(keep=used)
    report.write(build.results, outcomes)
