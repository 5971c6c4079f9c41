"""Names the cards that a submission proves. No other code can add a name; it can only take names away.

Assumptions: Lean's kernel is sound, and the stubs, their imports and `Task` are as the build made them.
Nothing is assumed of the submission's constants. For each card that `credited` names:

1. The kernel accepted a proof of the stub's own statement, in all its universes: `Judge.checkClaim`.
2. Every definition in that statement is the stub's or an import's: `Imported.add`, `Imported.withStub`.
3. The kernel accepted each constant of the submission that the proof uses, and none of them is an axiom or
   unsafe: `Judge.checkHelper`, `Judge.declaration?`.
4. All else that the proof rests on is an allowed axiom (`Judge.visit`), or a citable card that ranks below
   this one (`Task.bar`), or a card that the submission has proved first in the same way (`rests_on`).
5. None of the submission's code ran in the process that found this out: `Export.read` reads data alone.

The same holds for each card that `disproved` names, with the statement's negation: `Judge.checkDisproof`.
"""

from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct, convert

from fluidlean.judge.confine.process import ForkServer
from fluidlean.judge.confine.watch import Caps
from fluidlean.judge.records import Checked, JudgeRequest, Leaf, Name

Bar = Literal["no_card", "outside", "not_lower", "unproved"]
# Before the name of a claim that disproves a card.
NOT = "¬"


class Task(Struct, frozen=True):
    """What a submission to one module may prove, and what it may rest on. A card goes by its id."""

    module: str
    axiom_prefix: str
    axioms: list[Name]
    # The id of each card of the module, by the name of its theorem.
    cards: Mapping[str, str]
    # By module and id. A card may rest on those of a lower rank, and on all cards of the `lower_modules`.
    ranks: Mapping[tuple[str, str], int]
    lower_modules: Container[str]
    # The cards that the corpus proves.
    citable: Container[str]

    def bar(self, card: str, leaf: Leaf) -> Bar | None:
        """Why `card` may not rest on `leaf`."""
        if leaf.card is None or leaf.module is None:
            return "no_card"
        if leaf.module not in self.lower_modules:
            if (leaf.module, leaf.card) not in self.ranks:
                return "outside"
            if self.ranks[leaf.module, leaf.card] >= self.ranks[self.module, card]:
                return "not_lower"
        return None if leaf.card in self.citable else "unproved"


def rests_on(task: Task, checked: Sequence[Checked], claim: Checked) -> Iterator[Leaf]:
    """A claim's leaves. One that it may not cite gives way to the leaves of an earlier proof of that leaf."""
    card, pending, seen = task.cards[claim.name.removeprefix(NOT)], [claim], {claim.index}
    while pending:
        user = pending.pop()
        for leaf in user.rests_on:
            replaceable = leaf.module == task.module and task.bar(card, leaf)
            proof = _proof_before(user, leaf.name, checked) if replaceable else None
            if proof is None:
                yield leaf
            elif proof.index not in seen:
                seen.add(proof.index)
                pending.append(proof)


def _proof_before(user: Checked, name: str, checked: Sequence[Checked]) -> Checked | None:
    earlier = (each for each in checked if each.index < user.index and each.name == name)
    return next((each for each in earlier if each.is_claim and each.accepted), None)


def _sound_claims(task: Task, checked: Sequence[Checked]) -> Iterator[Checked]:
    for claim in checked:
        card = task.cards.get(claim.name.removeprefix(NOT)) if claim.is_claim and claim.accepted else None
        if card and all(task.bar(card, leaf) is None for leaf in rests_on(task, checked, claim)):
            yield claim


def credited(task: Task, checked: Sequence[Checked]) -> frozenset[str]:
    names = {claim.name for claim in _sound_claims(task, checked)}
    return frozenset(card for name, card in task.cards.items() if name in names)


def disproved(task: Task, checked: Sequence[Checked]) -> frozenset[str]:
    if not any(each.name.startswith(NOT) for each in checked):
        return frozenset()
    names = {claim.name for claim in _sound_claims(task, checked)}
    return frozenset(card for name, card in task.cards.items() if NOT + name in names)


def check(
    server: ForkServer, caps: Caps, task: Task, constants: bytes, skip: list[int]
) -> tuple[list[Checked], list[int]]:
    """What the kernel says of `constants`, but for those at `skip`. `server` has loaded the stub's imports.

    A proof may compute through another. So while one is rejected, those that have earned credit above it
    replace their placeholders, and the kernel is asked again. Their indices are returned too.
    """
    transparent: list[int] = []
    while True:
        request = JudgeRequest(Name(task.module), Name(task.axiom_prefix), task.axioms, skip, transparent)
        checked = convert(server.run("judge", request, caps, data=constants)[0], list[Checked])
        sound = {claim.index: claim.name for claim in _sound_claims(task, checked)}
        rejected = [each.index for each in checked if not each.accepted and each.name not in sound.values()]
        wanted = [index for index in sound if index < max(rejected, default=0)]
        if set(wanted) <= set(transparent):
            return checked, transparent
        transparent = sorted({*transparent, *wanted})
