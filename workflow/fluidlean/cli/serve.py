"""Offer the splits and tasks over the Open Reward Standard."""

from argparse import ArgumentParser, Namespace

from fluidlean.cli import options


def arguments(parser: ArgumentParser) -> None:
    options.add_dir(parser)
    parser.add_argument("--host", default="127.0.0.1", help="default: loopback")
    parser.add_argument("--port", type=int, default=8080, help="default: 8080")
    parser.add_argument("--hosted", action="store_true", help="use the OpenReward platform's sandboxes")
    parser.add_argument(
        "--allow-unauthenticated", action="store_true", help="let anyone who reaches the address run commands"
    )


def run(args: Namespace) -> None:
    from fluidlean.episode.serve import serve

    serve(
        args.dir,
        host=args.host,
        port=args.port,
        hosted=args.hosted,
        allow_unauthenticated=args.allow_unauthenticated,
    )
