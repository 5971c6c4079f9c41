"""Build the audited data/. Arguments after -- go to Snakemake."""

from argparse import ArgumentParser, Namespace

from fluidlean.cli import options


def arguments(parser: ArgumentParser) -> None:
    options.add_dir(parser)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="images, exports, papers or upstream")
    parser.add_argument(
        "--config",
        default="sample",
        metavar="FILE|NAME",
        help="a file, or sample (default), nse, std or blueprint",
    )
    options.add_cores(parser)


def run(args: Namespace) -> None:
    from fluidlean.pipeline import launch

    launch.build(args.dir, args.config, args.targets, args.cores, args.snakemake)
