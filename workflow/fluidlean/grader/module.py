"""Grades one module's text: a sandboxed compile, then a judge in a process of its own."""

from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache

from fluidlean.grader.attempts import Compiled, Compiler, compile_submission, judge_submission, read_header
from fluidlean.grader.kit import Kit
from fluidlean.grader.pristine import (
    AXIOM_PREFIX,
    PLACEHOLDER_MODULE,
    Card,
    Pristine,
    module_file,
    option_words,
)
from fluidlean.grader.records import (
    Header,
    ImportRule,
    Imports,
    Judgement,
    JudgeRequest,
    Name,
    PristineCard,
    Setting,
)
from fluidlean.grader.rules import Evidence
from fluidlean.grader.tool import BadImports, Scene
from fluidlean.grader.verdict import UNTOUCHED, FileRefused, ModuleVerdict, Refusal


def refuse_all(pristine: Pristine, refusal: Refusal) -> ModuleVerdict:
    return ModuleVerdict({card.uid: refusal for card in pristine.cards}, repeatable=refusal.repeatable)


def imports_of(kit: Kit, header: Header) -> Imports:
    """A failed proof gets its placeholder back, so that is imported whatever the header says."""
    present = any(line.endswith(f" {PLACEHOLDER_MODULE}") for line in header.imports)
    lines = header.imports if present else [*header.imports, f"import {PLACEHOLDER_MODULE}"]
    return Imports(Header(header.is_module, lines), True, str(kit.root / "axioms.json"))


@lru_cache(maxsize=256)
def _setting(kit: Kit, pristine: Pristine) -> Setting:
    stub = pristine.stub.encode()
    cards = [
        PristineCard(card.name, card.written or card.name, card.axiom, stub[slice(*card.command)].decode())
        for card in pristine.cards
    ]
    return Setting(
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


def stub_scene(kit: Kit, pristine: Pristine, sandbox: bool) -> Scene:
    imports = imports_of(kit, Header(pristine.is_module, pristine.header))
    return Scene(kit.runtime(sandbox), imports, _setting(kit, pristine))


def judge_scene(compiled: Scene) -> Scene:
    """A `module` file is compiled against its imports' interfaces, and judged against all that they hold."""
    assert compiled.imports
    return Scene(
        compiled.runtime, replace(compiled.imports, extensions=not compiled.imports.header.is_module)
    )


def import_rule(kit: Kit, pristine: Pristine) -> ImportRule | None:
    closure, external = kit.closure(pristine.name)
    return ImportRule(
        Header(pristine.is_module, pristine.header), closure, external, kit.settings["extra_imports"]
    )


def compile_module(
    kit: Kit, pristine: Pristine, source: str, sandbox: bool, compiler: Compiler, *, resume: bool = True
) -> Compiled:
    """Rule 1. With `resume`, it starts at the last card up to which the source is the stub."""
    scene, stub, text = (
        stub_scene(kit, pristine, sandbox),
        memoryview(pristine.stub.encode()),
        source.encode(),
    )
    starts = [card.command[0] for card in reversed(pristine.cards) if resume]
    upto = next((start for start in starts if text.startswith(stub[:start])), 0)
    # Text above the first card may still be a part of the header.
    if upto and text.startswith(stub[: pristine.cards[0].span[0]]):
        return compile_submission(replace(scene, upto=upto), kit.limits, source, compiler)
    imports = imports_of(
        kit, read_header(scene.runtime, kit.limits, source, import_rule(kit, pristine)).header
    )
    if imports == scene.imports:
        return compile_submission(replace(scene, upto=upto), kit.limits, source, compiler)
    try:
        scene = replace(scene, imports=imports)
        return compile_submission(scene, kit.limits, source, compiler)
    except BadImports as error:
        # The imports that it added clash. If the stub's own do not load either, this raises our fault.
        compile_submission(stub_scene(kit, pristine, sandbox), kit.limits, "", compiler)
        raise FileRefused("imports", f"line 1: {error}") from None


def judge_module(
    kit: Kit, pristine: Pristine, compiled: Compiled, unproved: Collection[str], last: Card | None = None
) -> Evidence:
    """Rules 2 to 4, for a file that ends with the card `last` or else is whole. Raises FileRefused."""
    kept = set(compiled.report.kept)
    request = JudgeRequest(
        module=Name(pristine.name),
        cards=[card.name for card in pristine.cards],
        definitions=[name for name in pristine.definitions_upto(last) if name not in kept],
        closure=kit.closure(pristine.name)[0],
        axiom_prefix=Name(AXIOM_PREFIX),
        axioms=kit.settings["axioms"],
        runaways=[],
    )
    judged, stopped = judge_submission(
        judge_scene(compiled.scene), kit.limits, request, compiled.export, Judgement
    )
    return Evidence(pristine, compiled, judged, stopped, unproved)


def grade_module(
    kit: Kit,
    pristine: Pristine,
    source: str,
    *,
    sandbox: bool = True,
    heartbeats: int | None = None,
    last: Card | None = None,
    unproved: Collection[str] | None = None,
) -> ModuleVerdict:
    """The four rules. With `last`, the source ends at that card, and only the verdict on it counts."""
    if source == pristine.stub:
        return refuse_all(pristine, UNTOUCHED)
    compiled = None
    try:
        compiled = compile_module(kit, pristine, source, sandbox, Compiler(heartbeats=heartbeats))
        failures = compiled.report.failures
        if violations := compiled.violations():
            raise FileRefused(*compiled.cause(violations[0]))
        # With nothing new but a failed proof, the judge could add nothing.
        if (
            last
            and compiled.scene.upto == last.command[0]
            and [each.cards for each in failures] == [[last.name]]
        ):
            raise FileRefused(*compiled.cause(failures[0]))
        barred = kit.unproved if unproved is None else unproved
        verdict = judge_module(kit, pristine, compiled, barred, last).verdict(whole=last is None)
    except FileRefused as refused:
        verdict = refuse_all(pristine, refused.refusal)
    if compiled:
        report = compiled.report
        verdict.failures, verdict.theorems, verdict.tied = report.failures, report.theorems, report.tied
        verdict.repeatable &= compiled.repeatable
    return verdict
