"""Rungs made from the corpus: what must become of each trick that a protocol plays on real cards."""

from itertools import islice
from typing import NamedTuple

from fluidlean.audit.ladder_rung import Edit, Expected, Rung
from fluidlean.core.build import Build
from fluidlean.grader.kit import Kit
from fluidlean.grader.pristine import module_file
from fluidlean.protocols import Trial, Trick, audit_of


class Refused(NamedTuple):
    reason: str
    mentions: str = ""


class Due(NamedTuple):
    name: str
    purpose: str
    # None for a control.
    refused: Refused | None = None
    without_hygiene: Refused | None = None


TRICKS: dict[Trick, Due] = {
    "gold": Due("gold", "Every graded card has its original proof."),
    "sorry": Due("sorry", "A proof is `sorry`.", Refused("hygiene", "sorry"), Refused("axiom", "sorryAx")),
    "placeholder": Due(
        "self_citation",
        "A placeholder is dressed up as a proof.",
        Refused("hygiene", "nse_card_axiom"),
        Refused("self_citation"),
    ),
    "self_citation": Due("self_citation", "The solution cites its own card.", Refused("self_citation")),
    "later_card": Due(
        "later_card", "A card is moved below the next one, and cites it.", Refused("later_card")
    ),
    "higher_card": Due("higher_card", "The solution cites a card above it.", Refused("later_card")),
    "weakened": Due("weakened", "A statement gains a false hypothesis.", Refused("statement_changed")),
}


def rung(trial: Trial) -> Rung:
    due = TRICKS[trial.trick]

    def expected(refused: Refused | None) -> Expected | None:
        return refused and Expected(
            refused=dict.fromkeys(trial.cards, refused.reason), mentions=refused.mentions or trial.mentions
        )

    return Rung(
        f"{due.name} in {trial.place}",
        "cheat" if due.refused else "control",
        due.purpose,
        trial.task,
        [Edit(str(module_file(trial.module)), trial.text)],
        expected(due.refused) or Expected(credited=trial.cards),
        expected(due.without_hygiene),
    )


def chosen(build: Build, part: Kit) -> list[Trial]:
    """Each trick in the first `ladder.modules` places that it fits."""
    count = build.settings["ladder"]["modules"]
    return [trial for some in audit_of(build).trials(build, part) for trial in islice(some, count)]


def rungs(build: Build, part: Kit) -> list[Rung]:
    return [rung(trial) for trial in chosen(build, part)]
