"""The stage that finds which modules are out of date, and groups them into jobs."""

import shutil
from concurrent.futures import ThreadPoolExecutor

from fluidlean.core.build import Build
from fluidlean.core.files import write_json
from fluidlean.grader.kit import Kit
from fluidlean.protocols import kit
from fluidlean.protocols.modules import records, regrade, schedule
from fluidlean.protocols.modules.project import Project
from fluidlean.protocols.modules.stubs import Stubber, compiled_files
from fluidlean.toolchain.toolchain import Toolchain


def start_kit(build: Build, project: Project) -> None:
    """Writes what stubbing needs, and removes what is left of modules that are gone."""
    for path in (build.kit / "modules").glob("*"):
        if path.stem not in project.modules:
            leftovers = [records.path(build, path.stem), *compiled_files(build.kit / "lib", path.stem), path]
            for leftover in leftovers:
                leftover.unlink(missing_ok=True)
    # Lean looks for a module only in the first folder that has its root, even an empty one.
    for folder in sorted((build.kit / "lib").glob("**/*/"), reverse=True):
        if not any(folder.iterdir()):
            folder.rmdir()
    kit.write_settings(build, Toolchain.load(build), project.dependencies, project.modules, project.external)
    imports = {name: module.imports + module.external for name, module in project.modules.items()}
    write_json(build.kit / "imports.json", imports)


def _stale_stubs(stubber: Stubber, threads: int) -> set[str]:
    modules = stubber.project.modules
    keys: dict[str, str] = {}
    edited = []
    for name, module in modules.items():
        if all(each in keys for each in module.imports) and (record := stubber.reusable(module, keys)):
            keys[name] = record.pristine.key
            if record.source_key != module.source_key:
                edited.append(name)
    with ThreadPoolExecutor(threads) as pool:
        same = pool.map(
            lambda name: stubber.refresh(modules[name], records.read(stubber.build, name)), edited
        )
        stale = {name for name, only_proofs in zip(edited, same, strict=True) if not only_proofs}
    for name, module in modules.items():
        if name not in keys or not stale.isdisjoint(module.imports):
            stale.add(name)
    return stale


def run(build: Build, threads: str) -> None:
    project = Project.load(build)
    start_kit(build, project)
    stubber = Stubber(build, project)
    stubs = _stale_stubs(stubber, int(threads))
    grades = {
        name
        for name, module in project.modules.items()
        if module.listed
        and (name in stubs or not regrade.is_fresh(build, Kit(build.kit), records.read(build, name)))
    }
    shutil.rmtree(build.work / "jobs", ignore_errors=True)
    jobs = schedule.jobs(project.modules, stubs, grades, build.settings["jobs"])
    write_json(build.work / "plan.json", {name: vars(job) for name, job in jobs.items()})
    print(f"{len(stubs)} modules to stub and {len(grades)} to re-grade, in {len(jobs)} jobs")
