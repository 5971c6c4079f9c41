"""The ladder's two stages: fixed rungs on a fixture, then rungs made from the corpus."""

import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from fluidlean.audit import ladder_corpus, ladder_report
from fluidlean.audit.ladder_run import Bench, Outcome, climb
from fluidlean.audit.ladder_rung import Rung, Verdict, load
from fluidlean.briefing.workspace import write_workspace
from fluidlean.core.build import Build
from fluidlean.core.errors import Fault
from fluidlean.core.files import key_of, key_of_files, read_json, stored, write_json
from fluidlean.core.locks import lock
from fluidlean.grader.kit import Kit
from fluidlean.protocols.modules import inline
from fluidlean.scoring.grade import grade, grader_key, verdict_key
from fluidlean.toolchain.toolchain import Toolchain

HERE = Path(__file__).parent
FIXTURE, RUNGS = HERE / "fixture", HERE / "rungs"
# What the fixed rungs count on, whatever the corpus allows.
FIXTURE_GRADING = {"extra_imports": ["Lean", "Std"], "axioms": ["propext", "Classical.choice", "Quot.sound"]}
FIXTURE_CLOSURE = {"closure/Ladder.Top": ["Ladder.Base", "Ladder.Main", "Ladder.Top"]}


def fixed(build: Build, threads: str = "1") -> None:
    """Fails at once if a rung is wrong."""
    folder = build.work / "ladder"
    base = key_of(
        Toolchain.load(build).key,
        grader_key(),
        build.settings["grading"] | FIXTURE_GRADING,
        key_of_files([Path(inline.__file__), *(path for path in FIXTURE.rglob("*") if path.is_file())]),
    )

    def bench() -> Bench:
        return fixture_bench(fixture_kit(build, folder / "fixture"), build.settings["grading"]["sandbox"])

    outcomes = climb_cached(load(RUNGS), lambda _: base, bench, build.cache / "rungs", int(threads))
    conclude_fixed(build, outcomes)


def conclude_fixed(build: Build, outcomes: Sequence[Outcome]) -> None:
    if wrong := [outcome for outcome in outcomes if outcome.faults]:
        ladder_report.write(build.results, outcomes)
        raise Fault(
            f"The cheat ladder has {len(wrong)} wrong rungs on this toolchain and these settings. "
            f"The first is {wrong[0].name}: {wrong[0].faults[0]}\nSee {build.results / 'cheat_ladder.txt'}."
        )
    write_json(build.work / "ladder" / "fixed.json", [asdict(outcome) for outcome in outcomes])


def corpus(build: Build, threads: str = "1") -> None:
    """Writes the report on all rungs, right or wrong."""
    folder, kit, sandbox = build.work / "ladder", Kit(build.kit), build.settings["grading"]["sandbox"]
    # These rungs write the one file that is graded. A whole workspace may hold gigabytes.
    bench = Bench(lambda _, out: out.mkdir(), grader_of(kit, sandbox), {})
    outcomes = climb_cached(
        ladder_corpus.rungs(build, kit),
        lambda rung: verdict_key(kit, kit.module(rung.task).key, sandbox),
        lambda: bench,
        folder / "cache",
        int(threads),
    )
    ladder_report.write(
        build.results, [Outcome(**row) for row in read_json(folder / "fixed.json")] + outcomes
    )


def fixture_kit(build: Build, root: Path) -> Kit:
    """The kit that the fixed rungs edit, made anew under `root` with the build's toolchain and limits."""
    grading = build.settings["grading"] | FIXTURE_GRADING
    shutil.rmtree(root, ignore_errors=True)
    own = replace(build, settings=build.settings | {"grading": grading})
    kit = inline.small_kit(own, FIXTURE, ["Ladder"], root)
    index = kit.read("tasks.json")
    write_json(kit.root / "tasks.json", index | {"tasks": index["tasks"] | FIXTURE_CLOSURE})
    return Kit(kit.root)


def fixture_bench(kit: Kit, sandbox: bool = True) -> Bench:
    def compile_in_place(workspace: Path, file: str) -> None:
        lake = kit.runtime(False).prefix / "bin" / "lake"
        olean = Path(".lake/build/lib/lean", file).with_suffix(".olean")
        (workspace / olean).unlink(missing_ok=True)
        words = [str(lake), "env", "lean", file, "-o", str(olean)]
        done = subprocess.run(words, cwd=workspace, capture_output=True, text=True, check=False)
        if done.returncode:
            raise ValueError(f"{file} does not compile: {done.stdout}{done.stderr}")

    uids = {card.name: card.uid for module in kit.imports for card in kit.module(module).cards}
    return Bench(
        lambda task, out: write_workspace(kit, task, out), grader_of(kit, sandbox), uids, compile_in_place
    )


def grader_of(kit: Kit, sandbox: bool) -> Callable[[str, Path, frozenset[str]], Verdict]:
    return lambda task, workspace, off: grade(kit, task, workspace, sandbox=sandbox, off=off)


def climb_cached(
    rungs: Sequence[Rung],
    setting: Callable[[Rung], str],
    bench: Callable[[], Bench],
    cache: Path,
    threads: int,
) -> list[Outcome]:
    """Runs the rungs that the folder `cache` lacks. It keeps only right ones, under keys that hold no path.

    Builds may share the folder: the second to ask for the same rungs waits for the first.
    """
    code = key_of_files(HERE.glob("ladder_ru*.py"))
    paths = {rung.name: cache / f"{key_of(code, setting(rung), asdict(rung))}.json" for rung in rungs}
    with lock(cache / f"{key_of([path.name for path in paths.values()])}.lock"):
        found = {name: [Outcome(**row) for row in stored(path) or []] for name, path in paths.items()}
        if due := [rung for rung in rungs if not found[rung.name]]:
            for outcome in climb(due, bench(), threads):
                found[outcome.name].append(outcome)
        for rung in due:
            if not any(outcome.faults for outcome in found[rung.name]):
                write_json(paths[rung.name], [asdict(outcome) for outcome in found[rung.name]])
    print(f"Ran {len(due)} of {len(rungs)} rungs.")
    return [outcome for some in found.values() for outcome in some]
