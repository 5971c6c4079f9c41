"""The plan of jobs, the stubs, and the workspace that is made of them."""

from functools import lru_cache

from fluidlean.core.files import read_json


@lru_cache(maxsize=1)
def read_plan(modified):
    return read_json(BUILD.work / "plan.json")


def plan():
    """The jobs by name. Until they are known, Snakemake puts off whatever asks."""
    if workflow.is_main_process:
        checkpoints.plan.get()
    return read_plan((BUILD.work / "plan.json").stat().st_mtime_ns)


def marker(job):
    return f"build/work/jobs/{job}.done"


def jobs_of(kind):
    return lambda wildcards: ["build/work/plan.json", *(marker(job) for job in plan() if job.startswith(kind))]


def job_memory(wildcards, attempt):
    return plan()[wildcards.job]["memory_mb"] * attempt


def job_priority(wildcards, input, attempt):
    return plan()[wildcards.job]["priority"]


checkpoint plan:
    """Find the modules whose stubs or grades are out of date, and group them into jobs."""
    input:
        "build/work/project.json",
        "build/work/toolchain.json",
        "build/work/ladder/fixed.json",
        code("protocols", "toolchain", "grader", "scoring", "briefing", "core", "protocols/modules/regrade", "release/leaks"),
    output:
        "build/work/plan.json",
    params:
        key=key("grading", "given", "leaks", "jobs"),
    threads: all_cores
    resources:
        mem_mb=memory(),
    log:
        "build/logs/plan.log",
    benchmark:
        "build/benchmarks/plan.tsv"
    shell:
        stage("protocols.modules.plan:run", "{threads}")


rule stub:
    """Replace the proofs of a few modules, and compile the pristine .oleans."""
    input:
        "build/work/plan.json",
        lambda wildcards: [marker(name) for name in plan()[wildcards.job]["after"]],
    output:
        touch("build/work/jobs/{job,stub-[0-9]+}.done"),
    threads: lambda wildcards: plan()[wildcards.job]["threads"]
    resources:
        mem_mb=job_memory,
    priority: job_priority
    log:
        "build/logs/jobs/{job,stub-[0-9]+}.log",
    benchmark:
        "build/benchmarks/jobs/{job,stub-[0-9]+}.tsv"
    shell:
        stage("protocols.modules.jobs:stub", "{wildcards.job}", "{threads}")


rule workspace:
    """Make the prebuilt Lake project from which workspaces are copied."""
    input:
        jobs_of("stub"),
    output:
        "build/work/workspace.json",
    resources:
        mem_mb=memory(2),
    log:
        "build/logs/workspace.log",
    benchmark:
        "build/benchmarks/workspace.tsv"
    shell:
        stage("protocols.modules.workspace:run")
