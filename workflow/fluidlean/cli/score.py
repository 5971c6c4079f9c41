"""Grade many answers: JSON lines in, their verdicts out."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fluidlean.cli import options


def arguments(parser: ArgumentParser) -> None:
    options.add_dir(parser)
    options.add_cores(parser)
    parser.add_argument("file", type=options.path, metavar="FILE", help="JSON lines, or -")


def run(args: Namespace) -> None:
    from fluidlean.scoring.batch import Grader

    with (
        Grader(args.dir, args.cores) as grader,
        sys.stdin.buffer if args.file == Path("-") else args.file.open("rb") as stream,
    ):
        for verdict in grader.score(map(json.loads, stream)):
            print(json.dumps(verdict), flush=True)
