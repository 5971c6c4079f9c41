"""Makes each module's stub, its pristine .olean and its record, in one run of Lean where it can."""

import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from fluidlean.core.build import Build
from fluidlean.core.files import key_of
from fluidlean.core.store import Key, key
from fluidlean.grader import tool
from fluidlean.grader.errors import Fault, InputError
from fluidlean.grader.pristine import (
    AXIOM_PREFIX,
    Pristine,
    StubCard,
    StubConstant,
    compiled_files,
    module_file,
    option_words,
)
from fluidlean.protocols.leaks.originals import Original, Span
from fluidlean.protocols.repository import comments, datafiles, facts, given, records, sharing
from fluidlean.protocols.repository.facts import Facts, SourceCard
from fluidlean.protocols.repository.needs import Needs
from fluidlean.protocols.repository.project import Module, Project, read_source
from fluidlean.protocols.repository.records import Record
from fluidlean.toolchain.toolchain import Toolchain

# The option of Tool.Placeholder that makes the axioms of a module blank.
BLANK = "fluidlean.blank"


class Stuck(InputError):
    """A module does not compile even with all of its own proofs."""

    def __init__(self, module: Module, problem: facts.Problem) -> None:
        super().__init__(f"{module.file}:{problem.line} does not compile: {problem.message}")
        self.module, self.line = module.name, problem.line


class Stubber:
    def __init__(self, build: Build, project: Project, shared: sharing.SharedKit | None = None) -> None:
        self.build, self.project, self.shared, toolchain = build, project, shared, Toolchain.load(build)
        self.runtime = toolchain.runtime([build.kit / "lib", *project.dependencies.lean_path])
        self.environment = key_of(toolchain.key, project.dependencies.key)
        self.needs, self.quotes = Needs(build, project, self.environment), comments.expected(build)
        # Of the entries in the store that were asked for.
        self.keys: set[Key] = set()

    def shared_helpers(self, cards: list[SourceCard]) -> list[str]:
        sources = (read_source(self.build.source, module.file) for module in self.project.modules.values())
        return given.shared_helpers(self.runtime, cards, sources)

    def stub(self, name: str) -> None:
        """Brings a module's files up to date. Those of its imports must be."""
        build, job = self.build, _Job(self, self.project.modules[name])
        self.keys.add(job.key)
        old = records.read(build, name) if build.store("stubs").get(job.key, bool) else None
        if old and old.shared_helpers != self.shared_helpers(old.cards):
            old = None
        if old and old.source_key == job.module.source_key:
            return
        record = (old and job.with_new_proofs(old)) or job.make()
        records.write(build, record)
        compiled = compiled_files(build.kit / "lib", name)
        own = [records.path(build, name), records.pristine_path(build, name), *compiled]
        build.store("stubs").put(job.key, True, [*own, *datafiles.paths(build, record.files)])


def _as_written(cards: list[SourceCard], source: list[SourceCard]) -> list[SourceCard]:
    """A stub's cards, with the proofs and the lines that they have in the `source`."""
    return [
        replace(card, proof=its.proof, helpers=its.helpers, line=its.line, proof_line=its.proof_line)
        for card, its in zip(cards, source, strict=True)
    ]


def _meaning(found: Facts) -> object:
    prints = {constant.name: constant.fingerprint for constant in found.constants}
    return prints, [(card.uid, card.given) for card in found.cards]


class _Job:
    """The runs of Lean on one module. `key` covers all that they depend on but the module's text."""

    def __init__(self, stubber: Stubber, module: Module) -> None:
        self.stubber, self.module, self.build = stubber, module, stubber.build
        self.options, self.files = stubber.project.options[module.library], datafiles.DataFiles()
        self.olean = self.build.kit / "lib" / module_file(module.name, ".olean")
        needed, self.quotes = stubber.needs.of(module.name), stubber.quotes.get(module.name, [])
        self.blank, self.given = None in needed, dict.fromkeys(filter(None, needed), given.IMPORTED)
        self.given |= dict.fromkeys(self.build.settings["given"], given.CONFIGURED)
        imports = [records.pristine(self.build, each).key for each in module.imports]
        self.below = key_of(stubber.environment, module.name, self.options, imports)
        removal = (
            [self.build.settings["leaks"][name] for name in ("strip_comments", "strip_all")],
            self.quotes,
        )
        self.key = key(__name__, self.below, module.listed, module.file, self.blank, self.given, removal)

    def _run(self, source: str, kept: given.Given | None, *, compile: bool = True) -> Facts:
        """Stubs all cards but those `kept`, or none for None. Adds to `files` what Lean asks for."""
        module, outside = self.module, any(map(datafiles.is_outside, self.files))
        # A published kit shares these files by hard links, so they are never written through.
        for path in compiled_files(self.build.kit / "lib", module.name) if compile else ():
            path.unlink()
        self.olean.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=sharing.scratch(self.build)) as scratch:
            # So deep that a path which leaves the workspace finds nothing.
            folder = Path(scratch, *"_" * module.file.count("/"))
            folder.mkdir(parents=True, exist_ok=True)
            datafiles.place(self.build, module.name, self.files, folder)
            request = {
                "module": module.name,
                "source": source,
                "folder": str(folder),
                "file": f"./{module_file(module.name)}",
                "original": str(self.build.source / module.file) if outside else None,
                "options": option_words(self.options),
                "placeholder": kept is not None,
                "axiomPrefix": AXIOM_PREFIX,
                "blank": self.blank,
                "given": list(kept or ()),
                "closure": self.stubber.project.closure(module.name),
                "olean": str(self.olean) if compile else None,
            }
            # Only a module's first run is likely to be its last.
            shared = compile and kept == self.given and not outside and self.stubber.shared
            found = shared.stub(request, Path(scratch)) if shared else None
            found = found or msgspec.convert(tool.run(self.stubber.runtime, "stub", request), Facts)
        asked = datafiles.asked_for(self.build, module, found.problem.message) if found.problem else {}
        if asked.keys() - self.files.keys():
            self.files |= asked
            return self._run(source, kept, compile=compile)
        if found.problem and kept is None:
            raise Stuck(module, found.problem)
        reasons = kept or {}
        return replace(found, cards=[replace(c, given=reasons.get(c.name, c.given)) for c in found.cards])

    def _compile(self, source: str) -> Facts:
        # Only a guess, which saves a run: the tool finds the cards.
        if not self.module.listed or not ("theorem" in source or "lemma" in source):
            return replace(self._run(source, None), cards=[])
        return given.stub_the_most(partial(self._run, source), self.given, self.stubber.shared_helpers)

    def _without(self, found: Facts, original: Original, spans: list[Span]) -> Facts:
        """The same stub, less these comments."""
        for source in comments.sources_without(original, spans):
            try:
                bare = self._compile(source)
            except Stuck:
                continue
            if _meaning(bare) == _meaning(found):
                return replace(bare, cards=_as_written(bare.cards, found.cards))
        raise InputError(
            f"A comment of {self.module.file} quotes a proof, and the module changes without it. "
            f"Reword it, or name the module in modules.exclude. It begins: {original.text(*spans[0])[:80]}"
        )

    def with_new_proofs(self, old: Record) -> Record | None:
        """Parses a changed text without compiling it. None unless only proofs have changed."""
        before, self.files = old.commented or old.original(), dict(old.files)
        source = read_source(self.build.source, self.module.file)
        try:
            found = self._run(source, given.of(old.cards), compile=False) if old.cards else Facts()
        except Fault:
            return None
        after = facts.original(self.module.name, found.stub, found.cards, list(before.comments))
        same = (
            after.stub == before.stub
            and [card.uid for card in found.cards] == [card.uid for card in old.cards]
            and self.stubber.shared_helpers(found.cards) == old.shared_helpers
            and comments.to_remove(self.build, after, self.quotes) == old.removed
        )
        if not same:
            return None
        cards, commented = _as_written(old.cards, found.cards), old.commented and after
        return replace(old, source_key=self.module.source_key, cards=cards, commented=commented)

    def make(self) -> Record:
        records.path(self.build, self.module.name).unlink(missing_ok=True)
        started, self.files = time.monotonic(), {}
        found = self._compile(read_source(self.build.source, self.module.file))
        original = facts.original(self.module.name, found.stub, found.cards, found.comments)
        if removed := comments.to_remove(self.build, original, self.quotes):
            found = self._without(found, original, removed)
        datafiles.place(self.build, self.module.name, self.files, self.build.kit / "files")
        print(f"stubbed {self.module.name}", flush=True)
        return Record(
            pristine=self._pristine(found),
            source_key=self.module.source_key,
            cards=found.cards,
            comments=found.comments,
            constants=found.constants,
            shared_helpers=self.stubber.shared_helpers(found.cards),
            seconds=time.monotonic() - started,
            files=self.files,
            commented=original if removed else None,
            removed=removed,
        )

    def _pristine(self, found: Facts) -> Pristine:
        stubbed = [card for card in found.cards if not card.given]
        cards = [StubCard(c.uid, c.name, c.signature, c.span, c.command, c.written) for c in stubbed]
        axioms = {card.name: card.axiom for card in cards}
        taken, twins = {*axioms, *axioms.values()}, defaultdict(list)
        for constant in found.constants:
            if constant.axiom and constant.name not in axioms:
                twins[constant.axiom].append(constant.name)
        return Pristine(
            name=self.module.name,
            key=key(__name__, self.below, found.stub, found.blank, self.files),
            stub=found.stub,
            options=self.options | ({BLANK: True} if found.blank else {}),
            is_module=found.is_module,
            header=found.header,
            cards=cards,
            definitions=[c.name for c in found.constants if c.written and c.name not in taken],
            digests=found.digests,
            constants={
                c.name: StubConstant(c.lines, c.private, twins.get(axioms.get(c.name, ""), []))
                for c in found.constants
            },
            outline=found.outline,
        )
