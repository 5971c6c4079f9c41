"""Groups modules into jobs, and ranks the jobs so that the longest chain starts first."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from fluidlean.protocols.modules.project import Module

# A module's cost is guessed from its size. Loading the imports costs as much as this many bytes of it.
LOAD_BYTES = 20_000


@dataclass
class Job:
    modules: list[str]
    threads: int
    memory_mb: int
    # The jobs that must end first.
    after: list[str] = field(default_factory=list)
    # The guessed cost of the longest chain that starts here.
    priority: int = 0


def _groups(modules: Iterable[Module], settings: Mapping[str, int], threaded: bool) -> Iterator[Job]:
    """Runs of consecutive modules. A large module is a job of its own."""

    def job(names: list[str]) -> Job:
        threads = min(settings["threads"], len(names))
        return Job(names, threads, threads * settings["memory_mb"])

    group: list[str] = []
    for module in modules:
        large = module.size > settings["large_module_kb"] * 1000
        if group and (large or len(group) == settings["modules_per_job"]):
            yield job(group)
            group = []
        if large:
            yield Job(
                [module.name], settings["large_module_threads"] if threaded else 1, 3 * settings["memory_mb"]
            )
        else:
            group.append(module.name)
    if group:
        yield job(group)


def jobs(
    modules: Mapping[str, Module],
    stubs: Collection[str],
    grades: Collection[str],
    settings: Mapping[str, int],
) -> dict[str, Job]:
    """The jobs `stub-N` and `regrade-N`, each after those that it waits for. `modules` is in import order."""
    # By the length of the chain above, longest first: an order of imports, with equally urgent neighbours.
    above = dict.fromkeys(modules, 0)
    for name in reversed(list(modules)):
        for imported in modules[name].imports:
            above[imported] = max(above[imported], above[name] + 1)
    order = sorted(modules.values(), key=lambda module: (-above[module.name], -module.size, module.name))

    planned: dict[str, Job] = {}
    stubbed_by: dict[str, str] = {}
    for index, job in enumerate(_groups((each for each in order if each.name in stubs), settings, False)):
        imports = {imported for name in job.modules for imported in modules[name].imports}
        job.after = sorted({stubbed_by[name] for name in imports if name in stubbed_by})
        planned[f"stub-{index}"] = job
        stubbed_by |= dict.fromkeys(job.modules, f"stub-{index}")
    for index, job in enumerate(_groups((each for each in order if each.name in grades), settings, True)):
        job.after = sorted({stubbed_by[name] for name in job.modules if name in stubbed_by})
        planned[f"regrade-{index}"] = job

    for job in reversed(planned.values()):
        job.priority += sum(LOAD_BYTES + modules[name].size for name in job.modules) // min(
            job.threads, len(job.modules)
        )
        for name in job.after:
            planned[name].priority = max(planned[name].priority, job.priority)
    return planned
