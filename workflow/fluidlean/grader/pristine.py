"""A module as it is shipped: its stub, and where each card's placeholder is."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from msgspec import Struct

from fluidlean.core.outline import OutlineEntry
from fluidlean.grader.records import Name

Options = Mapping[str, bool | int | str]
AXIOM_PREFIX = "NSECard"
PLACEHOLDER_MODULE = "NSEPlaceholder"
# What Lean may write for a module. All but the first are for the module system.
COMPILED = (".olean", ".olean.server", ".olean.private", ".ir", ".ir.sig")


def module_file(module: str, suffix: str = ".lean") -> PurePosixPath:
    """`A.B` is `A/B.lean`. A dot between « and » belongs to the name."""
    pieces = module.replace("»", "«").split("«")
    path = "".join(piece if index % 2 else piece.replace(".", "/") for index, piece in enumerate(pieces))
    return PurePosixPath(path + suffix)


def compiled_files(library: Path, module: str) -> list[Path]:
    """Those that exist."""
    return [path for suffix in COMPILED if (path := library / module_file(module, suffix)).exists()]


class StubCard(Struct, frozen=True):
    """Positions are offsets into the stub's UTF-8 bytes."""

    uid: str
    name: str
    signature: str
    # The placeholder.
    span: tuple[int, int]
    # The whole command, which the cards of one `mutual` block share.
    command: tuple[int, int]
    # The name as the command spells it, if a macro declares the card under another.
    written: str = ""

    @property
    def axiom(self) -> str:
        return f"{AXIOM_PREFIX}.{self.uid}"


class StubConstant(Struct, frozen=True):
    # Its first and last line in the stub.
    lines: tuple[int, int] | None = None
    private: bool = False
    # The theorems that an attribute such as `@[to_additive]` made of this card.
    twins: list[str] = []


class Pristine(Struct, frozen=True, eq=False):
    name: str
    # Covers the stub, its options, its imports' stubs, the dependencies and the toolchain.
    key: str
    stub: str
    options: dict[str, bool | int | str]
    is_module: bool
    # The original imports, each as it is written.
    header: list[str]
    # The cards that have placeholders, in the order of the file.
    cards: list[StubCard]
    # The other constants that the source declares.
    definitions: list[str]
    # What hygiene needs to recognise the stub's own commands.
    digests: list[str]
    constants: dict[str, StubConstant]
    # For prompts. A kit before version 3 has none.
    outline: list[OutlineEntry] = []

    def definitions_upto(self, last: StubCard | None) -> list[str]:
        """Those that begin above the end of the card's command, or all."""
        if last is None:
            return self.definitions
        end = self.stub.encode().count(b"\n", 0, last.span[1]) + 1
        return [name for name in self.definitions if (self.constants[name].lines or [0])[0] <= end]

    def with_proofs(self, proofs: Mapping[str, str]) -> str:
        """The stub with each text in `proofs`, by uid, in place of that card's placeholder."""
        stub, pieces, done = self.stub.encode(), [], 0
        for card in self.cards:
            if card.uid in proofs:
                pieces += [stub[done : card.span[0]], proofs[card.uid].encode()]
                done = card.span[1]
        return b"".join([*pieces, stub[done:]]).decode()


def option_words(options: Options) -> list[tuple[Name, str]]:
    """Lean options as `lean -D` takes them."""
    return [
        (Name(name), str(value).lower() if isinstance(value, bool) else str(value))
        for name, value in options.items()
    ]
