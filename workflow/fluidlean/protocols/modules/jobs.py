"""The stage that runs one job of the plan: it stubs or re-grades a few modules."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from graphlib import TopologicalSorter

from fluidlean.core.build import Build
from fluidlean.core.files import read_json
from fluidlean.grader.kit import Kit
from fluidlean.protocols.modules import regrade as regrading
from fluidlean.protocols.modules.project import Project
from fluidlean.protocols.modules.stubs import Stubber


def in_order(needs: Mapping[str, Sequence[str]], work: Callable[[str], None], threads: int) -> None:
    """Calls `work` on each key, after the keys that it needs."""
    order = TopologicalSorter(
        {name: [each for each in needed if each in needs] for name, needed in needs.items()}
    )
    order.prepare()
    running: dict[Future[None], str] = {}
    with ThreadPoolExecutor(threads) as pool:
        while order.is_active():
            running |= {pool.submit(work, name): name for name in order.get_ready()}
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                future.result()
                order.done(running.pop(future))


def _modules(build: Build, job: str) -> list[str]:
    return list(read_json(build.work / "plan.json")[job]["modules"])


def stub(build: Build, job: str, threads: str) -> None:
    project = Project.load(build)
    needs = {name: project.modules[name].imports for name in _modules(build, job)}
    in_order(needs, Stubber(build, project).stub, int(threads))


def regrade(build: Build, job: str, threads: str) -> None:
    kit, modules = Kit(build.kit), _modules(build, job)
    each = int(threads) if len(modules) == 1 else 1
    in_order(dict.fromkeys(modules, ()), lambda name: regrading.regrade(build, kit, name, each), int(threads))
