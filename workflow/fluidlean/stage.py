"""`python -m fluidlean.stage LOG MODULE:FUNCTION ARGUMENT...` runs one stage in the current folder."""

import sys

from fluidlean.pipeline.stage import run

sys.exit(run(*sys.argv[1:]))
