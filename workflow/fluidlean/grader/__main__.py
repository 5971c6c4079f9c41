"""`python3 -m fluidlean.grader`: the commands that need nothing but the standard library."""

import sys

from fluidlean.cli import GRADING, main

sys.exit(main(commands=GRADING))
