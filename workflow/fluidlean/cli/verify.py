"""Play the original proofs against a running server, and check its rewards."""

from argparse import ArgumentParser, Namespace

from fluidlean.cli import options


def arguments(parser: ArgumentParser) -> None:
    options.add_dir(parser)
    parser.add_argument(
        "--task",
        action="append",
        metavar="ID",
        help="repeatable (default: every task of data/tasks.json, and one card of each module)",
    )
    parser.add_argument("url", metavar="URL", help="the server; its token is read from FLUIDLEAN_TOKEN")


def run(args: Namespace) -> None:
    from fluidlean.episode.serve import require_sdk

    require_sdk()
    from fluidlean.episode.verify import verify

    verify(args.dir, args.url, args.task)
