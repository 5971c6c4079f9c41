"""Compiles one statement or definition module.

Anyone may have uploaded it, and its code runs while it compiles. So that happens in the sandbox and under the
limits, and another process then sends the result through the kernel. The judge takes it on trust from there.
"""

import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct, convert
from msgspec.structs import replace

from fluidlean.grader import tool
from fluidlean.grader.blueprint.corpus import axiom_name
from fluidlean.grader.kit import Kit
from fluidlean.grader.pristine import COMPILED, module_file, option_words
from fluidlean.grader.tool import Runaway, Runtime
from fluidlean.grader.verdict import DECIDED_BY_LOAD
from fluidlean.protocols.blueprint.rows import Row


class Declared(Struct, frozen=True):
    """The theorem of a card's module."""

    # Its name in Lean, which need not be the platform's name for it.
    declares: str
    kind: Literal["theorem", "lemma"]
    line: int
    signature: str
    docstring: str | None
    context: list[str]
    span: tuple[int, int]
    fingerprint: str
    meaning: str


class Failure(Struct, frozen=True):
    reason: str
    message: str
    line: int = 0

    @property
    def detail(self) -> str:
        return f"line {self.line}: {self.message}" if self.line else self.message


class Statement(Struct, frozen=True):
    stub: str = ""
    card: Declared | None = None
    refusal: Failure | None = None
    seconds: float = 0


def _elaborate(kit: Kit, runtime: Runtime, row: Row, options: Mapping[str, object]) -> Statement:
    """Leaves the compiled files in the kit."""
    with tempfile.TemporaryDirectory(dir=kit.root) as out:
        request = {
            "module": row.module,
            "source": row.text,
            "options": option_words(kit.settings["options"] | options),
            "axiomName": None if row.kind == "definition" else axiom_name(row.slug),
            "olean": str(Path(out, module_file(row.module, ".olean").name)),
        }
        found = tool.run(runtime, "blueprint-statement", request, limits=kit.limits, writable=[Path(out)])
        for file in (kit.root / "lib" / module_file(row.module, suffix) for suffix in COMPILED):
            file.parent.mkdir(exist_ok=True)
            file.unlink(missing_ok=True)
            if (made := Path(out, file.name)).is_file() and not made.is_symlink():
                made.rename(file)
    return convert(found, Statement)


def _checked(kit: Kit, runtime: Runtime, row: Row) -> Statement:
    found = _elaborate(kit, runtime, row, {})
    if found.refusal and found.refusal.reason == "does_not_compile":
        lenient = _elaborate(kit, runtime, row, {"autoImplicit": True})
        return found if lenient.refusal else Statement(refusal=replace(found.refusal, reason="auto_implicit"))
    if found.refusal:
        return found
    card = None if row.kind == "definition" else [found.card and found.card.declares, axiom_name(row.slug)]
    request = {"module": row.module, "card": card, "axioms": kit.settings["axioms"]}
    problem = tool.run(runtime, "recheck", request, limits=kit.limits)
    return Statement(refusal=Failure("kernel", problem)) if problem else found


def compile_row(kit: Kit, runtime: Runtime, row: Row) -> Statement:
    """The modules that it imports must be in the kit."""
    started = time.monotonic()
    try:
        found = _checked(kit, runtime, row)
    except Runaway as runaway:
        reason = runaway.reason if runaway.reason in DECIDED_BY_LOAD else "does_not_compile"
        found = Statement(refusal=Failure(reason, f"it {runaway.detail}"))
    print(f"compiled {kit.corpus}/{row.module}", flush=True)
    return replace(found, seconds=time.monotonic() - started)
