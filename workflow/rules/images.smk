"""The papers' text, and the OCI image that holds it with the published kit."""

from fluidlean.release import papers as paper_files
from fluidlean.release.images import paths as image_paths

if workflow.is_main_process:
    image_paths.forget_missing(BUILD)
    paper_files.forget_missing(BUILD)


rule papers:
    """Fetch the papers, check them and extract their text. A wrong one fails before the long stages."""
    input:
        paper_files.local_files(BUILD),
        code("release/papers"),
    output:
        "build/work/papers.json",
    params:
        key=key("papers"),
        local=paper_files.local_files(BUILD),
    priority: 2
    log:
        "build/logs/papers.log",
    benchmark:
        "build/benchmarks/papers.tsv"
    shell:
        stage("release.papers:write")


rule images:
    """Stack the layers, search them for leaks, and write a tarball for each corpus."""
    input:
        "build/work/published.json",
        rules.papers.output,
        image_paths.local_base_files(BUILD),
        code("release/images", "release/oci", "release/leaks", "release/credit", "grader", "scoring", "briefing", "core"),
    output:
        "build/images/images.json",
    params:
        key=key("images", "exports", "leaks"),
    threads: 4
    resources:
        mem_mb=memory(1),
    log:
        "build/logs/images.log",
    benchmark:
        "build/benchmarks/images.tsv"
    shell:
        stage("release.images.assemble:write")
