"""What crosses between Python and the Lean code that decides nothing. Aids/Records.lean is made from it."""

from dataclasses import dataclass

from fluidlean.grader.records import Name


@dataclass(frozen=True)
class AnswerRequest:
    """An answer for the card whose placeholder is at `place`, and the `blocks` that may hold it, last first.

    The `spare` blocks count only if those hold no Lean. A blueprint's card comes with its `stub`, which no
    parent has run, and with the other `names` that its solution may have.
    """

    answer: str
    blocks: list[tuple[int, int]]
    spare: list[tuple[int, int]]
    fenced: bool
    place: int
    stub: str | None
    names: list[Name]


@dataclass(frozen=True)
class Splice:
    """Text for the stub's bytes from `start` to `stop`. `origin` is its place in the answer."""

    start: int
    stop: int
    text: str
    origin: int | None


@dataclass(frozen=True)
class Placement:
    """The edits that put an answer in the stub. It `stands` if, read as it is, it may be another proof."""

    splices: list[Splice]
    stands: bool


@dataclass(frozen=True)
class Step:
    """A tactic as it is written, with the goals before and after it."""

    tactic: str
    line: int
    before: list[str]
    after: list[str]


@dataclass(frozen=True)
class Observation:
    """The constants that a card's proof names, and its tactic steps if they were asked for."""

    card: str
    named: list[Name]
    steps: list[Step]


@dataclass(frozen=True)
class CitationRequest:
    """Theorems of a module's export, each with the constants that its proof names."""

    module: Name
    closure: list[Name]
    theorems: list[tuple[str, list[Name]]]
