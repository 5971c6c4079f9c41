"""All that crosses between the grader's Python and its Lean. Lean's Records.lean is made from this file.

Places are offsets into UTF-8 bytes. Lines count from 1, and columns from 0 in characters.
"""

from typing import Literal

from msgspec import Struct

from fluidlean.judge.records import Leaf
from fluidlean.judge.records import Name as Name


class Header(Struct, frozen=True):
    """A file's imports, each as it is written."""

    is_module: bool
    imports: list[str]


class Imports(Struct, frozen=True):
    """What a fork server loads. The judge needs no `extensions`. `table` is the file of a `Walk.Table`.

    If there are `shared` modules, it imports those, and adds the rest of the header to them.
    `bundles` is a folder of files that hold copies of modules.
    """

    header: Header
    extensions: bool
    table: str | None
    shared: list[Name] = []
    bundles: str | None = None


class PristineCard(Struct, frozen=True):
    """A card as the stub has it. A macro may declare it under another name than the `written` one."""

    name: str
    written: str
    axiom_name: str
    command: str


class StubContext(Struct, frozen=True):
    """A module as it is shipped. Hygiene passes its `digests`, and `commands` and `settable` options too."""

    module: Name
    file: str
    stub: str
    options: list[tuple[Name, str]]
    cards: list[PristineCard]
    digests: list[str]
    commands: list[str]
    settable: list[str]
    max_depth: int


class Prepare(Struct, frozen=True):
    """Has a fork server fill a `slot` for the next jobs, with the imports and the stub run as far as `upto`.

    It starts from the slot `like`, which has the same imports, and without a context keeps that one's stub.
    `searches` are the tactics of library search that need their index.
    """

    imports: Imports
    stub_context: StubContext | None
    upto: int
    searches: list[str]
    slot: int
    like: int | None


class Prepared(Struct, frozen=True):
    """The fork server's own memory with its page tables, its mappings, and why the imports do not load.

    If the header is `unshared`, these modules must be shared too; if there are none, it is loaded whole.
    """

    size_mb: int
    mappings: int
    problem: str | None
    unshared: list[Name] | None


class ImportRule(Struct, frozen=True):
    """The `original` imports stay. The stub's `closure` and `external`, and all under `roots`, may come.

    No added import may reach a `barred` module, which holds a copy of one of the cards.
    """

    original: Header
    closure: list[Name]
    external: list[Name]
    roots: list[Name]
    barred: list[Name]


class HeaderRequest(Struct, frozen=True):
    """A file whose header is to be read."""

    source: str
    rule: ImportRule | None


class HeaderReport(Struct, frozen=True):
    """The header, its modules' names, and what is wrong with it."""

    header: Header
    modules: list[str]
    problem: str | None


class CompareRequest(Struct, frozen=True):
    """The compile's constants are to be mapped onto the stub, whose `definitions` they must keep.

    A theorem that negates something is claimed to disprove the card that is `disprovable`.
    """

    definitions: list[str]
    axiom_prefix: Name
    disprovable: str | None = None


class CompileRequest(Struct, frozen=True):
    """A submission that is the stub's text as far as `upto`. `window` commands may run at once.

    The commands at `runaways` ran away before, once for each entry. From `give_up_at` on, or after
    `patience_ms`, only the stub's own text is run. `olean` is for a module that others import.
    """

    source: str
    upto: int
    window: int
    runaways: list[int]
    give_up_at: int | None
    patience_ms: int
    heartbeats: int | None
    olean: str | None
    compare: CompareRequest | None


class Message(Struct, frozen=True):
    """What Lean said."""

    line: int
    column: int
    severity: Literal["error", "warning", "info"]
    text: str


class Failure(Struct, frozen=True):
    """A command that was rolled back, and the cards that it costs. Its first message is the cause."""

    reason: Literal["proof_error", "hygiene", "too_deep"]
    pos: int
    cards: list[str]
    declares: list[str]
    messages: list[Message]


class Theorem(Struct, frozen=True):
    """A theorem that compiled, where its proof is, and whether that is still its placeholder."""

    name: str
    line: int
    proof: tuple[int, int]
    untouched: bool


class Found(Struct, frozen=True):
    """A card that the submission declares, the names that are new in its statement, and stray `axioms`."""

    name: str
    intact: bool
    strangers: list[str]
    axioms: list[Leaf]


class Comparison(Struct, frozen=True):
    """A submission beside its stub: `changed` and `missing` definitions, and the number of `claims`."""

    cards: list[Found]
    changed: list[str]
    missing: list[str]
    claims: int


class Suggestion(Struct, frozen=True):
    """What a tactic such as `exact?` would put in place of the bytes from `start` to `stop`."""

    start: int
    stop: int
    text: str


class Report(Struct, frozen=True):
    """What the compile says. A proof that has a `tied` name may need more of a card than its statement."""

    failures: list[Failure]
    theorems: list[Theorem]
    tied: list[str]
    observed: list[str]
    suggestions: list[Suggestion]
    comparison: Comparison


class SolutionRequest(Struct, frozen=True):
    """A blueprint's `card`, and the `sizes` of the agent's exports, with the solution's last."""

    card: Name
    declares: str
    solution: Name
    sizes: list[int]
