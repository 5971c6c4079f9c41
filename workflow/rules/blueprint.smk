"""The blueprint protocol: from a snapshot to the staged data, its kit and its ladder."""

from fluidlean.protocols.blueprint import sources
from fluidlean.release.files import LOCAL

SOURCES = "build/work/blueprint/sources.json"
REGRADES = expand("build/work/jobs/regrade-{shard}.done", shard=range(BUILD.settings["blueprint"]["shards"]))


rule sources:
    """Read the snapshot and the exercises."""
    input:
        code("protocols/blueprint/sources", "protocols/blueprint/snapshot", "protocols/blueprint/exercises", "protocols/blueprint/rows"),
    output:
        SOURCES,
    params:
        key=key_of(key("blueprint"), sources.fingerprint(BUILD)) if workflow.is_main_process else None,
    log:
        "build/logs/sources.log",
    benchmark:
        "build/benchmarks/sources.tsv"
    shell:
        stage("protocols.blueprint.sources:run")


rule environments:
    """Find or install each corpus's Lean and Mathlib, and compile our tool for it."""
    input:
        SOURCES,
        code("protocols/blueprint/environments", "protocols", "toolchain", "lean"),
    output:
        "build/work/blueprint/environments.json",
    params:
        key=key_of(str(BUILD.cache), key("grading")),
    threads: all_cores
    resources:
        mem_mb=memory(),
    log:
        "build/logs/environments.log",
    benchmark:
        "build/benchmarks/environments.tsv"
    shell:
        stage("protocols.blueprint.environments:run")


rule ladder_fixed:
    """Climb the fixed rungs on each toolchain, so that a broken set-up fails before the long stages."""
    input:
        "build/work/blueprint/environments.json",
        code("protocols/blueprint/ladder", "protocols/blueprint/rungs", "audit", "grader", "scoring", "briefing", "core"),
    output:
        "build/work/ladder/fixed.json",
    threads: all_cores
    resources:
        mem_mb=memory(),
    log:
        "build/logs/ladder_fixed.log",
    benchmark:
        "build/benchmarks/ladder_fixed.tsv"
    shell:
        stage("protocols.blueprint.ladder:fixed", "{threads}")


rule stubs:
    """Compile the definitions and the statements, and work out heights and closures."""
    input:
        "build/work/ladder/fixed.json",
        code("protocols/blueprint/stubs", "protocols/blueprint/graph"),
    output:
        "build/work/blueprint/stubs.json",
        "build/work/plan.json",
        touch("build/work/jobs/stub-0.done"),
    threads: all_cores
    resources:
        mem_mb=memory(),
    log:
        "build/logs/stubs.log",
    benchmark:
        "build/benchmarks/stubs.tsv"
    shell:
        stage("protocols.blueprint.stubs:run", "{threads}")


rule regrade:
    """Send a share of the references through the grader."""
    input:
        "build/work/plan.json",
        code("protocols/blueprint/regrade"),
    output:
        touch("build/work/jobs/{job,regrade-[0-9]+}.done"),
    threads: all_cores
    resources:
        mem_mb=memory(),
    log:
        "build/logs/jobs/{job,regrade-[0-9]+}.log",
    benchmark:
        "build/benchmarks/jobs/{job,regrade-[0-9]+}.tsv"
    shell:
        stage("protocols.blueprint.regrade:run", "{wildcards.job}", "{threads}")


rule tables:
    """Work out the tasks, their tiers and the split, stage the next data/, and put the kit together."""
    input:
        REGRADES,
        code("protocols/blueprint/tables", "protocols/blueprint/survey", "protocols/blueprint/tasks", "protocols/blueprint/kit", "release/files"),
    output:
        "build/work/data/manifest.json",
        "build/work/workspace.json",
        "build/results/regrade.json",
        "build/results/timings.json",
    params:
        key=key(*(section for section in BUILD.settings if section not in LOCAL)),
    resources:
        mem_mb=memory(1),
    log:
        "build/logs/tables.log",
    benchmark:
        "build/benchmarks/tables.tsv"
    shell:
        stage("protocols.blueprint.tables:run")


rule ladder_corpus:
    """Climb rungs made from the corpus's own cards, and report. The gate stops at a wrong one."""
    input:
        "build/work/ladder/fixed.json",
        "build/work/workspace.json",
        code("protocols/blueprint/ladder_corpus"),
    output:
        "build/results/cheat_ladder.txt",
        "build/results/cheat_ladder.json",
    params:
        key=key("ladder"),
    threads: all_cores
    resources:
        mem_mb=memory(),
    log:
        "build/logs/ladder_corpus.log",
    benchmark:
        "build/benchmarks/ladder_corpus.tsv"
    shell:
        stage("protocols.blueprint.ladder:corpus", "{threads}")
