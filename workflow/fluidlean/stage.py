"""`python -m fluidlean.stage LOG MODULE:FUNCTION ARGUMENT...` runs one stage in the current folder."""

import sys

from fluidlean.pipeline.stage import main

sys.exit(main(sys.argv[1:]))
