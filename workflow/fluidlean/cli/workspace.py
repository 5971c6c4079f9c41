"""Write the agent's Lake workspace for a task, with SCOPE.md."""

from argparse import ArgumentParser, Namespace

from fluidlean.cli import options


def arguments(parser: ArgumentParser) -> None:
    options.add_dir(parser)
    options.add_task(parser)
    parser.add_argument("out", type=options.path, metavar="OUT", help="a new or empty folder")


def run(args: Namespace) -> None:
    from fluidlean.prompts.workspace import write_workspace
    from fluidlean.scoring.open import runnable_kit

    write_workspace(runnable_kit(args.dir, sandbox=False), args.task, args.out)
