"""With this folder on PYTHONPATH, the stages of benchmarks/wide.py sleep where they would run Lean."""

import sys

if "fluidlean.stage" in sys.orig_argv:
    import replay

    replay.install(sys.orig_argv)
