"""A repository's original proofs, as answers to their cards."""

from collections.abc import Callable, Mapping
from functools import lru_cache

from fluidlean.core.build import Build
from fluidlean.protocols.dataset import Card
from fluidlean.protocols.modules import records, regrade
from fluidlean.scoring.records import Step


def reader(build: Build) -> Callable[[Card], tuple[str, list[Step]]]:
    """For a graded card, its answer and the steps that the re-grade saw. Cards come module by module."""

    @lru_cache(maxsize=1)
    def of_module(module: str) -> tuple[Mapping[str, str], Mapping[str, list[Step]]]:
        return records.read(build, module).proofs, regrade.steps(build, module)

    def of_card(card: Card) -> tuple[str, list[Step]]:
        proofs, steps = of_module(card.module)
        return proofs[card.uid], steps.get(card.uid, [])

    return of_card
