"""Compiles the agent's modules in a sandbox, and has the judge report on each solution.

What is found out here does not depend on the task, so it is kept under a key of the sources alone.
"""

import tempfile
from collections.abc import Container, Sequence
from functools import lru_cache
from pathlib import Path

from msgspec import Struct, convert
from msgspec.structs import replace

from fluidlean.core.store import Key
from fluidlean.grader import explain, tool
from fluidlean.grader.attempts import Judged, compile_submission, judge_submission, read_header
from fluidlean.grader.blueprint.corpus import (
    AXIOM_PREFIX,
    CORPUS_ROOTS,
    Scope,
    card_module,
    solution_module,
    solution_name,
)
from fluidlean.grader.blueprint.tree import Tree, in_file
from fluidlean.grader.errors import Fault
from fluidlean.grader.grading import Grading, Map
from fluidlean.grader.kit import Kit
from fluidlean.grader.pristine import COMPILED, module_file, option_words
from fluidlean.grader.records import Header, Imports, Message, Name, SolutionRequest, StubContext, Suggestion
from fluidlean.grader.tool import BadImports, Runaway, Runtime, ServerState
from fluidlean.grader.verdict import FileRefused, Refusal
from fluidlean.judge import credit
from fluidlean.judge.records import Checked, Leaf

stub_header = lru_cache(maxsize=256)(read_header)


class Findings(Struct, frozen=True):
    """Why a solution is refused in any task, or else what the kernel said of it."""

    refusal: Refusal | None
    checked: list[Checked] = []
    rests_on: list[Leaf] = []
    # Each theorem of the solution's module, with the bytes at which its proof starts and stops.
    proofs: list[tuple[str, tuple[int, int]]] = []
    # What Lean said of the solution's own module.
    messages: list[Message] = []
    suggestions: list[Suggestion] = []

    @property
    def repeatable(self) -> bool:
        return self.refusal is None or self.refusal.repeatable


class Built(Struct, frozen=True):
    """A compiled module. The judge reads its `export`, and never maps the agent's own `files`."""

    found: Findings
    export: bytes = b""
    files: dict[str, bytes] = {}


def judge_task(kit: Kit, scope: Scope, slug: str, citable: Container[str]) -> credit.Task:
    """A card may rest on the task's cards of a lower height."""
    return credit.Task(
        module=card_module(slug),
        axiom_prefix=AXIOM_PREFIX,
        axioms=kit.settings["axioms"],
        cards={kit.blueprint.stub(card_module(slug)).declares: slug},
        ranks={(card_module(each), each): height for each, height in scope.heights.items()},
        lower_modules=(),
        citable=citable,
    )


def solution_state(kit: Kit, runtime: Runtime, name: str, header: Header) -> ServerState:
    """This protocol also allows `#print`, and every option that switches off no check."""
    options, file = option_words(kit.settings["options"]), str(module_file(name))
    stub_context = StubContext(Name(name), file, "", options, [], [], ["#print"], ["*"], kit.limits.depth)
    return ServerState(runtime, Imports(header, True, None), stub_context)


class Examiner:
    """Lives for one grade. `lib` is an empty folder, which gathers the agent's .oleans."""

    def __init__(self, grading: Grading, scope: Scope, tree: Tree, lib: Path) -> None:
        self._grading, self._scope, self._tree, self._lib = grading, scope, tree, lib
        self._kit, self._runtime = grading.kit, grading.kit.runtime(grading.sandbox)
        self._built: dict[str, Built] = {}
        self._imported = {name for module in tree.modules.values() for name in module.own}
        self._stub_key = lru_cache(maxsize=None)(self._read_stub_key)
        self._keys: dict[str, Key] = {}
        for name in (name for layer in tree.layers for name in layer):
            module = tree.modules[name]
            below: list[str] = [self._keys[each] for each in module.own]
            below += [self._stub_key(each) for each in module.others if each.startswith(CORPUS_ROOTS)]
            self._keys[name] = grading.key(
                __name__, self._kit.settings["environment"], name, module.source, below
            )

    def _read_stub_key(self, module: str) -> str:
        olean = self._kit.root / "lib" / module_file(module, ".olean")
        if not olean.exists():
            raise Fault(f"{olean} is missing. Run the build again to restore it.")
        return self._kit.blueprint.stub(module).key

    def _card_key(self, slug: str) -> Key:
        return self._grading.key(
            __name__, self._keys[solution_module(slug)], self._stub_key(card_module(slug))
        )

    def examine(self, slugs: Sequence[str], each: Map = map) -> tuple[dict[str, Findings], list[str]]:
        """The findings on each card, and the cards for which Lean had to run."""
        findings = {}
        for slug in slugs:
            refusal = self._tree.refusals.get(solution_module(slug))
            if (
                found := Findings(refusal)
                if refusal
                else self._grading.recall(self._card_key(slug), Findings)
            ):
                findings[slug] = found
        fresh = [slug for slug in slugs if slug not in findings]
        needed = set(self._tree.closure(map(solution_module, fresh)))
        for layer in self._tree.layers:
            names = [name for name in layer if name in needed]
            self._built |= zip(names, list(each(self._build, names)), strict=True)
        return findings | dict(zip(fresh, each(self._findings, fresh), strict=True)), fresh

    def _build(self, name: str) -> Built:
        """Call it after the module's imports."""
        for imported in self._tree.modules[name].own:
            if refusal := self._built[imported].found.refusal:
                return Built(Findings(refusal))
        built = self._grading.recall(self._keys[name], Built) if name in self._imported else None
        if not built:
            with tempfile.TemporaryDirectory(dir=self._lib) as out:
                built = self._compile(name, Path(out))
            self._grading.remember(self._keys[name], built, name in self._imported and built.found.repeatable)
        for suffix, content in built.files.items():
            path = self._lib / module_file(name, suffix)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return built

    def _compile(self, name: str, out: Path) -> Built:
        """The first command that fails refuses the module."""
        module, runtime, imported = self._tree.modules[name], self._runtime, name in self._imported
        if imported or module.own:
            runtime = replace(runtime, lean_path=(*runtime.lean_path, self._lib), writable=(out,), once=True)
        files = {suffix: out / f"module{suffix}" for suffix in COMPILED}
        try:
            limits, olean = replace(self._kit.limits, runaways=1), str(files[".olean"]) if imported else None
            state = solution_state(self._kit, runtime, name, module.header)
            compiled = compile_submission(state, limits, module.source, self._grading.compiler, olean)
        except FileRefused as refused:
            return Built(Findings(in_file(name, refused.refusal)))
        except BadImports as error:  # Each import exists, so two of them clash.
            return Built(Findings(in_file(name, Refusal("imports", f"line 1: {error}"))))
        if failures := compiled.report.failures:
            messages = [message for failure in failures for message in failure.messages]
            return Built(Findings(in_file(name, compiled.cause(failures[0])), messages=messages))
        proofs = [(theorem.name, theorem.proof) for theorem in compiled.report.theorems]
        return Built(
            Findings(None, proofs=proofs, suggestions=compiled.report.suggestions),
            compiled.export,
            {
                suffix: file.read_bytes()
                for suffix, file in files.items()
                if file.is_file() and not file.is_symlink()
            },
        )

    def _findings(self, slug: str) -> Findings:
        found = self._built[solution_module(slug)].found
        try:
            found = found if found.refusal else self._judge(slug, found)
        except FileRefused as refused:
            found = Findings(refused.refusal)
        except Runaway as runaway:
            found = Findings(Refusal(runaway.reason, f"checking the file {runaway.detail}"))
        except BadImports as error:
            found = Findings(Refusal("imports", f"the imports clash with those of the card: {error}"))
        self._grading.remember(self._card_key(slug), found, found.repeatable)
        return found

    def _judge_state(self, card: str, names: list[str]) -> ServerState:
        """All that the card and the agent's modules import, but for the agent's own.

        Uploads are loaded as constants alone, so that none of their code runs in the judge.
        """
        wanted = stub_header(self._runtime, self._kit.limits, self._kit.blueprint.stub(card).text).modules
        imports = dict.fromkeys(
            [*wanted, *(each for name in names for each in self._tree.modules[name].others)]
        )
        last = self._tree.modules[names[-1]]
        has_uploads = any(each.startswith(CORPUS_ROOTS) for each in imports)
        if not (has_uploads or last.own or last.header.is_module) and imports.keys() == set(last.others):
            return ServerState(
                self._runtime, Imports(last.header, True, None)
            )  # The compile has loaded just these.
        return ServerState(
            self._runtime, Imports(Header(False, [f"import {each}" for each in imports]), False, None)
        )

    def _judge(self, slug: str, built: Findings) -> Findings:
        card, names = card_module(slug), self._tree.closure([solution_module(slug)])
        exports, state = [self._built[name].export for name in names], self._judge_state(card, names)
        declares, solution = self._kit.blueprint.stub(card).declares, Name(solution_name(slug))
        request = SolutionRequest(Name(card), declares, solution, [*map(len, exports)])
        # One runaway decides the card, so there is no second attempt.
        limits = replace(self._kit.limits, runaways=0)
        result, constants = tool.call(state, "map-solution", request, limits, data=b"".join(exports))
        task = judge_task(self._kit, self._scope, slug, ())
        judged = judge_submission(state, limits, task, constants, self._kit.second_kernel)
        claim = _best_claim(judged, convert(result, list[str]), solution)
        rests_on = explain.strays(judged.checked, claim)
        return replace(built, checked=judged.checked, rests_on=rests_on)


def _best_claim(judged: Judged, candidates: list[str], solution: str) -> Checked:
    """The map makes a claim for each guess at the solution. Raises FileRefused if none can be right."""
    claims, rejected = ([row for row in judged.checked if row.is_claim is kind] for kind in (True, False))
    for row in rejected:
        # What uses a constant that the judge left out, such as an axiom, is rejected for that alone.
        if all(leaf.module for leaf in row.rests_on):
            raise FileRefused.of(explain.rejection(judged.checked, row, judged.stopped))
    if not candidates:
        raise FileRefused("missing_card", f"the module declares no `{solution}`")
    for claim in sorted(claims, key=lambda claim: not claim.accepted):
        if claim.accepted or not all(leaf.module for leaf in claim.rests_on):
            return claim
    for claim in (claim for claim in claims if claim.index in judged.stopped):
        raise FileRefused.of(explain.rejection(judged.checked, claim, judged.stopped))
    detail = f"`{candidates[0]}` does not state what the card states, in all its universes"
    raise FileRefused("statement_changed", detail)
