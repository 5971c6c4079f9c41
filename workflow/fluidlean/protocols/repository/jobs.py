"""Stubs and re-grades the modules that are out of date, on all the cores of one job."""

from fluidlean.core import pool
from fluidlean.core.build import Build
from fluidlean.core.files import write_json
from fluidlean.grader import bundles
from fluidlean.protocols import kit
from fluidlean.protocols.repository import records, regrade, schedule
from fluidlean.protocols.repository.project import Project
from fluidlean.protocols.repository.sharing import SharedKit
from fluidlean.protocols.repository.stubs import Stubber, Stuck
from fluidlean.protocols.tally import Tally
from fluidlean.toolchain.toolchain import Toolchain


def start_kit(build: Build, project: Project) -> None:
    """Writes what stubbing needs, and removes what is left of modules that are gone."""
    kit.prune([build.kit / "modules", build.work / "records", build.work / "grades"], project.modules)
    kit.prune_compiled(build.kit / "lib", project.modules)
    kit.write_settings(build, Toolchain.load(build), project.dependencies, project.modules, project.external)
    write_json(build.kit / "imports.json", {name: each.header for name, each in project.modules.items()})


def _stub(stubber: Stubber, name: str) -> None:
    try:
        stubber.stub(name)
    except Stuck as stuck:
        # `restore_needed_proofs` takes up whatever has no record.
        for each in stubber.project.importers(name):
            records.path(stubber.build, each).unlink(missing_ok=True)
        raise pool.Deferred from stuck


def run(build: Build, project: Project, job: str, steps: schedule.Steps, cores: int) -> None:
    graded = {name for kind, name in steps if kind == "regrade"}
    shared = SharedKit(build, (project.modules[name] for name in graded))
    if graded:
        bundles.attach(shared, build.cache, cores)
    stubber = Stubber(build, project, shared if graded else None)
    tally = Tally(build.root, job, (kind for kind, _ in steps))

    def work(step: tuple[str, str], threads: int) -> None:
        kind, name = step
        if kind == "stub":
            _stub(stubber, name)
        else:
            regrade.regrade(build, shared, name, threads)
            shared.done_with(project.modules[name])
        tally.add(kind)

    with pool.WorkerPool(cores) as workers:
        workers.run(steps, work)
    if stubber.keys:
        build.store("stubs").evict(keep=stubber.keys)


def bring_up_to_date(build: Build, threads: int, *, grades: bool = True) -> None:
    project = Project.load(build)
    steps = schedule.regrades(project.modules.values() if grades else (), build.settings["jobs"])
    run(build, project, "stubs", schedule.stubs(project.modules) | steps, threads)


def regrade_shard(build: Build, shard: int, threads: int) -> list[str]:
    """Returns the shard's modules."""
    project, settings = Project.load(build), build.settings["jobs"]
    mine = schedule.deal(project.modules.values(), shard, settings)
    stubbed = [each for each in mine if records.path(build, each.name).exists()]
    run(build, project, f"regrade-{shard}", schedule.regrades(stubbed, settings), threads)
    return [each.name for each in stubbed]
