"""What the grader says about cards, and the fixed list of reasons for a refusal."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from msgspec import Struct, structs

from fluidlean.grader.records import Failure, Suggestion
from fluidlean.judge.records import Checked

# As it is printed. docs/grading.md has its keys.
Verdict = dict[str, Any]
Reason = Literal[
    "placeholder",
    "missing_file",
    "not_utf8",
    "too_large",
    "too_deep",
    "hygiene",
    "imports",
    "proof_error",
    "timeout",
    "memory",
    "stack_overflow",
    "output_limit",
    "missing_card",
    "statement_changed",
    "definition_changed",
    "axiom",
    "forged_axiom",
    "self_citation",
    "later_card",
    "unproved",
    "kernel",
    "disproved",
]
# A cap on time or memory decided, which a quieter machine might not repeat.
DECIDED_BY_LOAD = ("timeout", "memory")


class Refusal(Struct, frozen=True):
    reason: Reason
    detail: str

    @property
    def repeatable(self) -> bool:
        return self.reason not in DECIDED_BY_LOAD


UNTOUCHED = Refusal("placeholder", "the card still has its placeholder")
UNJUDGED = Refusal("missing_card", "no proof of the card reached the judge")


class FileRefused(Exception):
    """No card of the file earns credit."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.refusal = Refusal(reason, detail)

    @classmethod
    def of(cls, refusal: Refusal) -> Self:
        return cls(refusal.reason, refusal.detail)


class ModuleVerdict(Struct, frozen=True):
    """The verdict on each card of a module, by uid. Read it with `refusal`."""

    # The cards that the judge named.
    credited: frozenset[str]
    refusals: dict[str, Refusal]
    # False if the machine's load may have decided any part of it.
    repeatable: bool
    # What the compile and the kernel said.
    failures: list[Failure] = []
    checked: list[Checked] = []
    suggestions: list[Suggestion] = []
    # Whether the kernel was shown some of the proofs, so that others could compute through them.
    computed_through: bool = False

    def refusal(self, uid: str) -> Refusal | None:
        """None only if the judge named the card, and nothing else objects."""
        return self.refusals.get(uid) or (None if uid in self.credited else UNJUDGED)


def card_row(uid: str, name: str, module: str, refusal: Refusal | None) -> dict[str, Any]:
    row = {"uid": uid, "name": name, "module": module, "credited": refusal is None}
    return row | (structs.asdict(refusal) if refusal else {})


def is_repeatable(row: Mapping[str, object]) -> bool:
    """Of a card's row in a verdict."""
    return row.get("reason") not in DECIDED_BY_LOAD
