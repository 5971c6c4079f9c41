"""Grades one module's text: a sandboxed compile, then a judge in a process of its own."""

from collections.abc import Container, Iterable
from functools import lru_cache

from msgspec.structs import replace

from fluidlean.grader import rules
from fluidlean.grader.attempts import (
    Compiled,
    Compiler,
    Judged,
    compile_submission,
    judge_submission,
    read_header,
)
from fluidlean.grader.kit import Kit
from fluidlean.grader.pristine import (
    AXIOM_PREFIX,
    PLACEHOLDER_MODULE,
    Pristine,
    StubCard,
    module_file,
    option_words,
)
from fluidlean.grader.records import (
    CompareRequest,
    Header,
    ImportRule,
    Imports,
    Name,
    PristineCard,
    StubContext,
)
from fluidlean.grader.shared_imports import shared_imports
from fluidlean.grader.tool import BadImports, ServerState
from fluidlean.grader.verdict import UNTOUCHED, FileRefused, ModuleVerdict, Refusal
from fluidlean.judge import credit


class _EveryCard:
    def __contains__(self, card: object) -> bool:
        return True


# For the re-grade, which finds out which cards may be cited.
EVERY_CARD: Container[str] = _EveryCard()


def refuse_all(pristine: Pristine, refusal: Refusal) -> ModuleVerdict:
    return ModuleVerdict(frozenset(), {card.uid: refusal for card in pristine.cards}, refusal.repeatable)


def imports_of(kit: Kit, header: Header) -> Imports:
    """A failed proof gets its placeholder back, so that is imported whatever the header says."""
    present = any(line.endswith(f" {PLACEHOLDER_MODULE}") for line in header.imports)
    lines = header.imports if present else [*header.imports, f"import {PLACEHOLDER_MODULE}"]
    shared = (
        [] if header.is_module else shared_imports(kit, tuple(line.partition("import ")[2] for line in lines))
    )
    table, bundles = str(kit.root / "axioms.json"), str(kit.bundles) if kit.bundles else None
    return Imports(Header(header.is_module, lines), True, table, shared, bundles)


@lru_cache(maxsize=256)
def _stub_context(kit: Kit, pristine: Pristine) -> StubContext:
    stub = pristine.stub.encode()
    cards = [
        PristineCard(card.name, card.written or card.name, card.axiom, stub[slice(*card.command)].decode())
        for card in pristine.cards
    ]
    return StubContext(
        module=Name(pristine.name),
        file=f"./{module_file(pristine.name)}",
        stub=pristine.stub,
        options=option_words(pristine.options),
        cards=cards,
        digests=pristine.digests,
        commands=[],
        settable=kit.settings.get("settable", []),
        max_depth=kit.limits.depth,
    )


def stub_state(kit: Kit, pristine: Pristine, sandbox: bool) -> ServerState:
    imports = imports_of(kit, Header(pristine.is_module, pristine.header))
    return ServerState(kit.runtime(sandbox), imports, _stub_context(kit, pristine))


def judge_state(compiled: ServerState) -> ServerState:
    """A `module` file is compiled against its imports' interfaces, and judged against all that they hold."""
    imports = compiled.imports
    assert imports
    if imports.header.is_module:
        # The judge adds constants in any order, so one fork server does for all such files.
        has_init = any(line.endswith(" Init") for line in imports.header.imports)
        imports = replace(
            imports, extensions=False, shared=[Name("Init" if has_init else PLACEHOLDER_MODULE)]
        )
    return ServerState(compiled.runtime, imports)


def import_rule(kit: Kit, pristine: Pristine) -> ImportRule | None:
    closure, external = kit.closure(pristine.name)
    original, barred = Header(pristine.is_module, pristine.header), kit.barred_imports.get(pristine.name, [])
    return ImportRule(original, closure, external, kit.settings["extra_imports"], barred)


def compile_module(
    kit: Kit,
    pristine: Pristine,
    source: str,
    sandbox: bool,
    compiler: Compiler,
    *,
    last: StubCard | None = None,
    resume: bool = True,
    disprovable: StubCard | None = None,
) -> Compiled:
    """Rule 1. With `resume`, it starts at the last card up to which the source is the stub."""
    compare = CompareRequest(
        pristine.definitions_upto(last), Name(AXIOM_PREFIX), disprovable.name if disprovable else None
    )

    def run(state: ServerState, text: str) -> Compiled:
        return compile_submission(state, kit.limits, text, compiler, compare=compare)

    state, stub, text = (
        stub_state(kit, pristine, sandbox),
        memoryview(pristine.stub.encode()),
        source.encode(),
    )
    starts = [card.command[0] for card in reversed(pristine.cards) if resume]
    upto = next((start for start in starts if text.startswith(stub[:start])), 0)
    # Text above the first card may still be a part of the header.
    if upto and text.startswith(stub[: pristine.cards[0].span[0]]):
        return run(replace(state, upto=upto), source)
    imports = imports_of(
        kit, read_header(state.runtime, kit.limits, source, import_rule(kit, pristine)).header
    )
    if imports == state.imports:
        return run(replace(state, upto=upto), source)
    try:
        return run(replace(state, imports=imports), source)
    except BadImports as error:
        run(state, "")  # If the stub's own imports do not load either, this raises our fault.
        raise FileRefused("imports", f"line 1: {error}") from None


def judge_task(kit: Kit, pristine: Pristine, citable: Container[str]) -> credit.Task:
    """A card may rest on those above it in the stub, and on those of the modules that the stub imports."""
    return credit.Task(
        module=pristine.name,
        axiom_prefix=AXIOM_PREFIX,
        axioms=kit.settings["axioms"],
        cards={card.name: card.uid for card in pristine.cards},
        ranks={(pristine.name, card.uid): rank for rank, card in enumerate(pristine.cards)},
        lower_modules=frozenset(kit.closure(pristine.name)[0]),
        citable=citable,
    )


def judge_module(kit: Kit, task: credit.Task, compiled: Compiled, cards: Iterable[StubCard]) -> ModuleVerdict:
    """The judge's credit, and the objections to `cards`. Raises FileRefused."""
    judged = Judged()
    if compiled.report.comparison.claims:
        judged = judge_submission(
            judge_state(compiled.state), kit.limits, task, compiled.export, kit.second_kernel
        )
    objections = rules.Objections(task, compiled, judged)
    return ModuleVerdict(
        credited=credit.credited(task, judged.checked),
        refusals={card.uid: refusal for card in cards if (refusal := objections.to(card.name))},
        repeatable=compiled.repeatable and all(each.repeatable for each in judged.stopped.values()),
        failures=compiled.report.failures,
        checked=judged.checked,
        suggestions=compiled.report.suggestions,
        computed_through=bool(judged.transparent),
    )


def grade_module(
    kit: Kit,
    pristine: Pristine,
    source: str,
    *,
    sandbox: bool = True,
    compiler: Compiler | None = None,
    last: StubCard | None = None,
    citable: Container[str] | None = None,
    disprovable: StubCard | None = None,
) -> ModuleVerdict:
    """The four rules. With `last`, the source ends at that card, and only the verdict on it counts."""
    if source == pristine.stub:
        return refuse_all(pristine, UNTOUCHED)
    try:
        compiled = compile_module(
            kit, pristine, source, sandbox, compiler or Compiler(), last=last, disprovable=disprovable
        )
    except FileRefused as refused:
        return refuse_all(pristine, refused.refusal)
    try:
        if refusal := rules.to_file(compiled, whole=last is None):
            raise FileRefused.of(refusal)
        task = judge_task(kit, pristine, kit.citable if citable is None else citable)
        verdict = judge_module(kit, task, compiled, [last] if last else pristine.cards)
        return replace(verdict, credited=verdict.credited & {last.uid}) if last else verdict
    except FileRefused as refused:
        verdict = refuse_all(pristine, refused.refusal)
        repeatable = verdict.repeatable and compiled.repeatable
        return replace(verdict, failures=compiled.report.failures, repeatable=repeatable)
