"""Print a starter config for a repository."""

from argparse import ArgumentParser, Namespace


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL", help="a git URL or a local path")
    parser.add_argument(
        "--commit", default="HEAD", metavar="REV", help="a hash, tag or branch (default: HEAD)"
    )
    parser.add_argument("--subdir", metavar="FOLDER", help="the Lake project (default: the topmost)")
    parser.add_argument("--toolchain", metavar="NAME", help="a Lean version (default: the repository's)")


def run(args: Namespace) -> None:
    from fluidlean.pipeline.starter import starter

    print(starter(args.url, args.commit, args.subdir, args.toolchain), end="")
