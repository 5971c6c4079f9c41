"""From a URL and a commit to a list of modules, with their toolchain and dependencies."""

from fluidlean.toolchain import source


rule clone:
    """Clone the commit."""
    input:
        code("toolchain/source", "toolchain/bundled", "toolchain/ImportSpans.lean", "sample"),
    output:
        "build/work/source.json",
    params:
        key=source.fingerprint(BUILD) if workflow.is_main_process else None,
    log:
        "build/logs/clone.log",
    benchmark:
        "build/benchmarks/clone.tsv"
    shell:
        stage("toolchain.source:run")


rule toolchain:
    """Find or install the repository's Lean and the sandbox, and compile our tool."""
    input:
        "build/work/source.json",
        code("toolchain/toolchain", "lean"),
    output:
        "build/work/toolchain.json",
    params:
        key=key_of(str(BUILD.cache), BUILD.settings["grading"]["sandbox"]),
    threads: all_cores
    resources:
        mem_mb=memory(),
    log:
        "build/logs/toolchain.log",
    benchmark:
        "build/benchmarks/toolchain.tsv"
    shell:
        stage("toolchain.toolchain:run")


rule project:
    """Fetch and build the dependencies, and ask Lake for the modules and their options."""
    input:
        "build/work/source.json",
        "build/work/toolchain.json",
        code("protocols/modules/project", "toolchain/lakefile", "toolchain/dependencies"),
    output:
        "build/work/project.json",
    params:
        key=key("libraries", "grading"),
    threads: all_cores
    resources:
        mem_mb=memory(),
    priority: 1
    log:
        "build/logs/project.log",
    benchmark:
        "build/benchmarks/project.tsv"
    shell:
        stage("protocols.modules.project:run")


rule names:
    """Check the config's module names, before the long stages."""
    input:
        "build/work/project.json",
    output:
        touch("build/work/names.done"),
    params:
        key=key("closures", "split", "leaks"),
    priority: 1
    log:
        "build/logs/names.log",
    benchmark:
        "build/benchmarks/names.tsv"
    shell:
        stage("protocols.modules.names:run")
