"""`python -m fluidlean.stage LOG MODULE:FUNCTION ARGUMENT...` runs one stage in the current folder."""

import gc
import os
import sys

# A stage makes many objects and few cycles, and does no linear algebra.
gc.set_threshold(100_000)
os.environ["OPENBLAS_NUM_THREADS"] = "1"

from fluidlean.pipeline.stage import main  # noqa: E402

code = main(sys.argv[1:])
gc.freeze()  # Or Python would search all that it has loaded once more as it ends.
sys.exit(code)
