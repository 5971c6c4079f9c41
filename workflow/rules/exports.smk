"""The published dataset in the formats that trainers read."""

EXPORT_CODE = code("release/exports", "release/leaks", "release/credit", "grader", "scoring", "briefing", "core")


rule parquet:
    """Write the Parquet tables and their dataset card."""
    input:
        "build/work/published.json",
        EXPORT_CODE,
    output:
        update("build/exports/parquet/README.md"),
    params:
        key=key("exports", "leaks"),
    resources:
        mem_mb=memory(1),
    log:
        "build/logs/parquet.log",
    benchmark:
        "build/benchmarks/parquet.tsv"
    shell:
        stage("release.exports.parquet:write")


rule harbor:
    """Write a Harbor folder for each task."""
    input:
        "build/images/images.json",
        EXPORT_CODE,
    output:
        update("build/exports/harbor/README.md"),
    params:
        key=key("exports", "leaks", "serve"),
    resources:
        mem_mb=memory(1),
    log:
        "build/logs/harbor.log",
    benchmark:
        "build/benchmarks/harbor.tsv"
    shell:
        stage("release.exports.harbor:write")


rule exports:
    input:
        expand("build/exports/{format}/README.md", format=BUILD.settings["exports"]["formats"]),
