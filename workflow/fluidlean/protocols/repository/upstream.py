"""The independent check: Lake builds the untouched repository, and its statements must be the stubs'."""

from functools import partial
from pathlib import Path

from msgspec import Struct

from fluidlean.core.build import Build, Written
from fluidlean.core.files import write_json
from fluidlean.core.pool import WorkerPool
from fluidlean.grader import tool
from fluidlean.grader.errors import InputError
from fluidlean.grader.tool import Runtime
from fluidlean.protocols.repository import records
from fluidlean.protocols.repository.project import Project
from fluidlean.toolchain import locations
from fluidlean.toolchain.dependencies import remove_setups
from fluidlean.toolchain.toolchain import Toolchain


class Declared(Struct, frozen=True):
    module: str
    name: str
    kind: str


def _untouched(build: Build, toolchain: Toolchain, project: Project, threads: int) -> Runtime:
    root, targets = locations.project(build), [f"+{module}" for module in project.modules]
    cores = {"LEAN_NUM_THREADS": str(threads)}
    toolchain.lake(root, "build", *targets, doing="build the untouched repository", environment=cores)
    remove_setups(root / ".lake" / "build")
    return toolchain.runtime(filter(Path.exists, toolchain.lean_path(root, "find the built modules")))


def _compare(build: Build, original: Runtime, stubs: Runtime, module: str) -> dict[Declared, bool]:
    """Whether each card and definition is the same on both sides."""
    record = records.read(build, module)
    theirs, ours = (tool.run(runtime, "statements", {"module": module}) for runtime in (original, stubs))
    kinds = dict.fromkeys(record.pristine.definitions, "definition") | {c.name: "card" for c in record.cards}
    declared = (Declared(module, name, kind) for name, kind in kinds.items())
    return {each: each.name in theirs and theirs[each.name] == ours.get(each.name) for each in declared}


def run(build: Build, threads: int) -> Written:
    toolchain, project = Toolchain.load(build), Project.load(build)
    original = _untouched(build, toolchain, project, threads)
    stubs = toolchain.runtime([build.kit / "lib", *project.dependencies.lean_path])
    with WorkerPool(threads) as pool:
        compared = pool.map(partial(_compare, build, original, stubs), project.modules)
    same = {each: is_same for some in compared for each, is_same in some.items()}
    changed, cards = [each for each in same if not same[each]], sum(each.kind == "card" for each in same)
    result = build.results / "upstream.json"
    write_json(result, {"cards": cards, "definitions": len(same) - cards, "changed": changed}, indent=1)
    if changed:
        raise InputError(
            f"{len(changed)} declarations differ from the untouched repository's, the first being "
            f"{changed[0].name} in {changed[0].module}. All of them are in {result}."
        )
    # Lake would trust one of these that is cut short.
    return Written([locations.project(build) / ".lake" / "build"])
