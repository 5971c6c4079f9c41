"""The cheat ladder: the grader must refuse every cheat, each for its own reason, and credit every control."""

LADDER_CODE = code(*(f"audit/ladder{part}" for part in ("", "_corpus", "_report", "_run", "_rung")), "grader", "scoring", "briefing", "core")


rule ladder_fixed:
    """Climb the fixed rungs on the corpus's toolchain, so that a broken set-up fails before the long stages."""
    input:
        "build/work/toolchain.json",
        code("audit/rungs", "audit/fixture", "protocols/modules/inline"),
        LADDER_CODE,
    output:
        "build/work/ladder/fixed.json",
    params:
        key=key("grading"),
    threads: all_cores
    resources:
        mem_mb=memory(),
    log:
        "build/logs/ladder_fixed.log",
    benchmark:
        "build/benchmarks/ladder_fixed.tsv"
    shell:
        stage("audit.ladder:fixed", "{threads}")


rule ladder_corpus:
    """Climb rungs made from the corpus's own modules, and report. The gate stops at a wrong one."""
    input:
        "build/work/ladder/fixed.json",
        "build/work/workspace.json",
        "build/work/data/manifest.json",
        LADDER_CODE,
    output:
        "build/results/cheat_ladder.txt",
        "build/results/cheat_ladder.json",
    params:
        key=key("grading", "ladder"),
    threads: all_cores
    resources:
        mem_mb=memory(),
    log:
        "build/logs/ladder_corpus.log",
    benchmark:
        "build/benchmarks/ladder_corpus.tsv"
    shell:
        stage("audit.ladder:corpus", "{threads}")
