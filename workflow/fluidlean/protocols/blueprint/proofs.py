"""A blueprint's references, as answers to their cards."""

from collections.abc import Callable

from fluidlean.core.build import Build
from fluidlean.protocols.blueprint.sources import Sources
from fluidlean.protocols.dataset import Card


def reader(build: Build) -> Callable[[Card], tuple[str, None]]:
    """For a graded card, its answer. The re-grade of a reference records no steps."""
    solutions = {
        f"{corpus}/{row.module}": row.solution
        for corpus, rows in Sources.load(build).rows.items()
        for row in rows
        if row.solution is not None
    }
    return lambda card: (solutions[card.module], None)
