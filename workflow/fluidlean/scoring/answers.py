"""Turns an answer, as a model writes it, into a module's text. Nothing here is trusted."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct, convert
from msgspec.structs import replace

from fluidlean.grader import tool
from fluidlean.grader.blueprint.corpus import card_module, solution_module, solution_name
from fluidlean.grader.blueprint.examine import solution_state, stub_header
from fluidlean.grader.kit import Kit
from fluidlean.grader.module import stub_state
from fluidlean.grader.pristine import Pristine, StubCard
from fluidlean.grader.records import Name, Suggestion
from fluidlean.grader.tool import Limits, Runaway, ServerState
from fluidlean.grader.verdict import DECIDED_BY_LOAD, FileRefused
from fluidlean.scoring import blocks
from fluidlean.scoring.records import AnswerRequest, Splice
from fluidlean.scoring.source_map import SourceMap

EMPTY = "the answer is empty: it holds no Lean code"
# These only spare Lean a job. What they do not match goes to its parser, which finds the same.
_PROOF = re.compile(r"\s*(?::=|by(?=\s))")
_MORE_THAN_A_PROOF = re.compile(
    r"```|theorem|lemma|example|set_option|\n(?![ \n|]|\Z|termination_by|decreasing_by|where)"
)
# A proof whose later lines may be aligned with something on its first.
_ALIGNED = re.compile(r"(?!:= *(?:by *)?\n).*\n")
_KEYWORDS = ("theorem", "lemma")


class Slot(Struct, frozen=True):
    """Where an answer goes: in place of `span`, in the command from `start` to `end` of a `stub`."""

    stub: bytes
    span: tuple[int, int]
    start: int
    end: int
    limits: Limits
    state: ServerState
    # A blueprint's other names for its solution. Only there may an answer be a module of its own.
    names: list[Name]
    # An open card may be disproved, and its answer may prove the unproved cards that start at these places.
    is_open: bool = False
    unproved: list[int] = []

    @classmethod
    def in_module(cls, kit: Kit, pristine: Pristine, card: StubCard, sandbox: bool) -> "Slot":
        stub, (start, end) = pristine.stub.encode(), card.command
        state = replace(stub_state(kit, pristine, sandbox), upto=start)
        is_open = card.uid in kit.open_cards
        unproved = [each.command[0] for each in pristine.cards if is_open and each.uid not in kit.citable]
        return cls(stub, card.span, start, end, kit.limits, state, [], is_open, unproved)

    @classmethod
    def in_blueprint(cls, kit: Kit, slug: str, sandbox: bool) -> "Slot":
        stub, runtime = kit.blueprint.stub(card_module(slug)), kit.runtime(sandbox)
        state = solution_state(
            kit, runtime, solution_module(slug), stub_header(runtime, kit.limits, stub.text).header
        )
        text, names = stub.text.encode(), [Name("solution"), Name(solution_name(slug))]
        return cls(text, (stub.span[0], stub.span[1]), 0, len(text), kit.limits, state, names)


def readings(slot: Slot, text: str) -> Iterator[SourceMap]:
    """Each module that the reply may stand for, the likeliest first. Raises FileRefused if there is none."""
    reply = text.encode()
    if not reply.strip():
        raise FileRefused("proof_error", EMPTY)
    split = blocks.split(reply)
    plain = _plain_proof(slot, split)
    found, runaway = ([plain], None) if plain else _find(slot, split, "answer")
    if slot.is_open and not plain:
        found += _find(slot, split, "disproof")[0]
    distinct: dict[tuple[bytes, ...], SourceMap] = {}
    for splices in found:
        reading = SourceMap.of(slot.stub[: slot.end], reply, splices)
        distinct.setdefault(tuple(filter(None, map(bytes.rstrip, reading.seen.split(b"\n")))), reading)
    yield from distinct.values()
    if runaway:
        reason = runaway.reason if runaway.reason in DECIDED_BY_LOAD else "too_deep"
        raise FileRefused(reason, f"parsing the answer {runaway.detail}")
    if not found:
        raise FileRefused("proof_error", EMPTY)


def proof(slot: Slot, reading: SourceMap, suggestions: Sequence[Suggestion] = ()) -> str:
    """What was graded, as an answer: the proof if nothing else changed, or all from the first change on."""
    seen, (start, stop) = reading.seen, slot.span
    changed = min(
        splice.start for splice in reading.splices if splice.stop > splice.start or splice.text.strip()
    )
    first, last = (
        (start, len(seen) - (slot.end - stop)) if changed >= start else (min(changed, slot.start), len(seen))
    )
    inside = (each for each in suggestions if first <= each.start <= each.stop <= last)
    edits = [Splice(each.start - first, each.stop - first, each.text, None) for each in inside]
    text = SourceMap.of(seen[first:last], b"", edits).seen.decode()
    return text.removeprefix(":=\n").strip("\n").rstrip()


def _after_statement(slot: Slot, text: str) -> int:
    """Where the text goes on after the card's own statement, word for word. It is 0 if it opens otherwise."""
    words = slot.stub[slot.start : slot.span[0]].decode().split()
    keyword = max((at for at, word in enumerate(words) if word in _KEYWORDS), default=0)
    # A protected theorem cannot call itself by the name that the answer may use.
    for statement in [words] if "protected" in words else [words[keyword:], words]:
        *given, rest = text.split(maxsplit=len(statement))
        if given == statement and rest.startswith(":="):
            return len(text) - len(rest)
    return 0


def _plain_proof(slot: Slot, found: blocks.Blocks) -> list[Splice] | None:
    """The commonest reply: one block, with a proof from `by` or `:=` on and at most the statement."""
    if len(found.main) != 1 or slot.stub[slot.start - 1 : slot.start] == b" ":
        return None
    [block], (start, stop) = found.main, slot.span
    at = _after_statement(slot, block.text)
    before, text = block.text[:at], block.text[at:].rstrip()
    is_all = found.opening in (None, block) and (block.fenced or not found.spare)
    if not (is_all and _PROOF.match(text)) or _MORE_THAN_A_PROOF.search(text.lstrip()):
        return None
    # On lines of its own, the proof keeps the columns that it was written with.
    column = len(before.rpartition("\n")[2]) if _ALIGNED.match(text) else 0
    lead = "\n" + " " * column if text.lstrip().startswith(":=") else ":=\n"
    origin = block.start + len(before.encode())
    return [Splice(start, stop, lead, None), Splice(stop, stop, text, origin), Splice(stop, stop, "\n", None)]


def _find(slot: Slot, found: blocks.Blocks, command: str) -> tuple[list[list[Splice]], Runaway | None]:
    """What Lean makes of the blocks, less any on which its parser runs away, and the last such runaway."""
    stub, skipped, last = slot.stub.decode() if slot.names else None, set(), None
    for _ in range(slot.limits.runaways + 1):
        main, spare = (
            [each for each in some if each.start not in skipped] for some in (found.main, found.spare)
        )
        request = AnswerRequest(
            main,
            spare,
            None if 0 in skipped else found.opening,
            slot.span[0],
            stub,
            slot.names,
            slot.unproved,
        )
        try:
            return convert(tool.call(slot.state, command, request, slot.limits)[0], list[list[Splice]]), last
        except Runaway as runaway:
            skipped.add(runaway.at)
            last = runaway
    return [], last
