"""The blueprint's cheat ladder: fixed rungs on a fixture, then rungs made from each corpus's own cards."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

from fluidlean.audit import ladder_report
from fluidlean.audit.ladder import FIXTURE_GRADING, climb_cached, conclude_fixed, grader_of
from fluidlean.audit.ladder_run import Bench, Outcome
from fluidlean.audit.ladder_rung import Rung, load
from fluidlean.briefing.workspace import write_workspace
from fluidlean.core.build import Build
from fluidlean.core.errors import Fault
from fluidlean.core.files import key_of, key_of_files, read_json
from fluidlean.core.shipped import code
from fluidlean.grader.kit import Kit
from fluidlean.protocols.blueprint import environments, ladder_corpus, snapshot, stubs
from fluidlean.protocols.blueprint.snapshot import Environment
from fluidlean.protocols.blueprint.sources import Sources, folder
from fluidlean.protocols.blueprint.survey import survey
from fluidlean.scoring.grade import grader_key, verdict_key
from fluidlean.toolchain.toolchain import prepare

RUNGS = Path(__file__).parent / "rungs"


def fixture_bench(build: Build, root: Path, toolchain: str) -> Bench:
    """The fixed rungs' kit, made anew at `root` under the build's limits."""
    grading = build.settings["grading"] | FIXTURE_GRADING | {"extra_imports": ["Lean"]}
    shutil.rmtree(root, ignore_errors=True)
    own = replace(build, settings=build.settings | {"grading": grading})
    kit = environments.start_kit(own, root, Environment("ladder", toolchain))
    rows, _ = snapshot.read_rows(RUNGS, "fixture")
    if failed := stubs.stub_corpus(kit, rows, grading["sandbox"], 1).left_out:
        raise Fault(f"The cheat ladder's fixture does not compile on {toolchain}: {failed[0].detail}")
    stubs.write_tasks(
        root, ["top"], {row.slug: stubs.uid_of("ladder", row) for row in rows if row.kind == "theorem"}
    )
    return Bench(partial(write_workspace, kit), grader_of(kit, grading["sandbox"]), {})


def fixed(build: Build, threads: str = "1") -> None:
    """Once for each toolchain. Fails at once if a rung is wrong."""
    toolchains = dict.fromkeys(each.toolchain for each in Sources.load(build).corpora)
    grading = build.settings["grading"]
    fixture = key_of_files(
        code(*(f"protocols/blueprint/{part}" for part in ("rungs/fixture", "stubs", "ladder")))
    )
    outcomes = []
    for toolchain in toolchains:
        base = key_of(prepare(toolchain, build.cache, grading["sandbox"]).key, grader_key(), grading, fixture)
        bench = partial(fixture_bench, build, folder(build) / "ladder" / "kit", toolchain)
        cache = build.cache / "rungs"
        climbed = climb_cached(load(RUNGS), partial(_constant, base), bench, cache, int(threads))
        outcomes += [
            replace(each, name=f"{each.name} on {toolchain}") if len(toolchains) > 1 else each
            for each in climbed
        ]
    conclude_fixed(build, outcomes)


def _constant(key: str, _: Rung) -> str:
    return key


def _stubs_key(part: Kit, sandbox: bool, rung: Rung) -> str:
    scope = part.scope(rung.task)
    return verdict_key(
        part, sandbox, scope.heights, [part.blueprint.stub(name).key for name in sorted(scope.modules)]
    )


def corpus(build: Build, threads: str = "1") -> None:
    """Writes the report on all rungs, right or wrong."""
    sandbox, rows = build.settings["grading"]["sandbox"], Sources.load(build).rows
    outcomes = [Outcome(**row) for row in read_json(build.work / "ladder" / "fixed.json")]
    for part in Kit(build.kit).parts():
        found = survey(build, part.corpus, rows[part.corpus])
        rungs = ladder_corpus.rungs(found, part.blueprint.roots, build.settings["ladder"]["modules"])
        bench = partial(Bench, partial(write_workspace, part), grader_of(part, sandbox), {})
        cache = build.work / "ladder" / "cache"
        outcomes += climb_cached(rungs, partial(_stubs_key, part, sandbox), bench, cache, int(threads))
    ladder_report.write(build.results, outcomes)
