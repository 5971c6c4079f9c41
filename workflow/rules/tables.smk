"""From the stubs and the re-grade to the files of data/."""

from fluidlean.release.files import LOCAL


rule tables:
    """Work out heights, the split and the tasks, and stage the next data/."""
    input:
        jobs_of("regrade"),
        jobs_of("stub"),
        "build/work/names.done",
        "build/results/alone.json",
        code("protocols", "toolchain", "protocols/modules/tables", "release/files"),
    output:
        "build/work/data/manifest.json",
        "build/results/regrade.json",
        "build/results/timings.json",
    params:
        key=key(*(section for section in BUILD.settings if section not in LOCAL)),
    resources:
        mem_mb=memory(2),
    log:
        "build/logs/tables.log",
    benchmark:
        "build/benchmarks/tables.tsv"
    shell:
        stage("protocols.modules.tables:run")
