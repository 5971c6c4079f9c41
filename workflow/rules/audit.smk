"""The original proofs go through the grader, and the stubs are compared with the original."""


rule regrade:
    """Grade the original proofs of a few modules, and keep their citations."""
    input:
        "build/work/plan.json",
        lambda wildcards: [marker(name) for name in plan()[wildcards.job]["after"]],
    output:
        touch("build/work/jobs/{job,regrade-[0-9]+}.done"),
    threads: lambda wildcards: plan()[wildcards.job]["threads"]
    resources:
        mem_mb=job_memory,
    priority: job_priority
    log:
        "build/logs/jobs/{job,regrade-[0-9]+}.log",
    benchmark:
        "build/benchmarks/jobs/{job,regrade-[0-9]+}.tsv"
    shell:
        stage("protocols.modules.jobs:regrade", "{wildcards.job}", "{threads}")


rule alone:
    """Grade a sample of the original proofs, each with every other card as a placeholder."""
    input:
        jobs_of("regrade"),
        jobs_of("stub"),
        code("audit/alone"),
    output:
        "build/results/alone.json",
    params:
        key=BUILD.settings["audit"]["alone"],
    threads: all_cores
    resources:
        mem_mb=memory(),
    log:
        "build/logs/alone.log",
    benchmark:
        "build/benchmarks/alone.tsv"
    shell:
        stage("audit.alone:run", "{threads}")


rule compare_upstream:
    """Build the untouched repository, and compare every statement and definition with the stubs'."""
    input:
        jobs_of("stub"),
        code("audit/upstream"),
    output:
        touch("build/work/upstream.done"),
    threads: all_cores
    resources:
        mem_mb=memory(),
    log:
        "build/logs/upstream.log",
    benchmark:
        "build/benchmarks/upstream.tsv"
    shell:
        stage("audit.upstream:run", "{threads}")


rule upstream:
    input:
        "build/work/published.json",
        "build/work/upstream.done",
