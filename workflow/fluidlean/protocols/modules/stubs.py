"""Makes each module's stub, its pristine .olean and its record, in one run of Lean where it can."""

import glob
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from fluidlean.core import shipped
from fluidlean.core.build import Build
from fluidlean.core.errors import Fault, InputError
from fluidlean.core.files import key_of, key_of_files, read_json
from fluidlean.grader import tool
from fluidlean.grader.kit import Kit
from fluidlean.grader.pristine import AXIOM_PREFIX, Card, Pristine, module_file, option_words
from fluidlean.protocols.modules import given, records
from fluidlean.protocols.modules.project import Module, Project, read_source
from fluidlean.protocols.modules.records import Record
from fluidlean.toolchain.toolchain import Toolchain

CODE = ("protocols/modules/stubs", "protocols/modules/given", "protocols/modules/records", "grader/pristine")
# The option of Tool.Placeholder that makes the axioms of a module blank.
BLANK = "fluidlean.blank"
IMPORTED_PROOF_HINT = (
    "\nIf `lake build` accepts the file, it needs an imported card's proof: list that card under `given`."
)


def compiled_files(library: Path, module: str) -> list[Path]:
    stem = library / module_file(module, "")
    return [
        path for kind in ("olean", "ir") for path in stem.parent.glob(f"{glob.escape(stem.name)}.{kind}*")
    ]


class Stubber:
    def __init__(self, build: Build, project: Project) -> None:
        self.build, self.project, self.kit = build, project, Kit(build.kit)
        self.library = build.kit / "lib"
        toolchain = Toolchain.load(build)
        self.runtime = toolchain.runtime([self.library, *project.dependencies.lean_path])
        self.strip: bool = build.settings["leaks"]["strip_comments"]
        self.bare = set(build.settings["leaks"]["strip_all"])
        code = key_of_files(shipped.code(*CODE, *(["release/leaks"] if self.strip else [])))
        self.ground = key_of(toolchain.key, project.dependencies.key, code)

    def _base_key(self, module: Module, keys: Mapping[str, str]) -> str:
        options = self.project.options[module.library]
        return key_of(self.ground, module.name, options, [keys[name] for name in module.imports])

    def inputs_key(self, module: Module, keys: Mapping[str, str]) -> str:
        """`keys` has the key of each import's stub."""
        chosen = (module.listed, module.name in self.bare, self.build.settings["given"])
        return key_of(self._base_key(module, keys), chosen)

    def _sources(self) -> Iterator[str]:
        return (read_source(self.build.source, module.file) for module in self.project.modules.values())

    def _shared_helpers(self, cards: list[dict[str, Any]]) -> list[str]:
        return given.shared_helpers(self.runtime, cards, self._sources)

    def reusable(self, module: Module, keys: Mapping[str, str]) -> Record | None:
        """The module's record, unless something other than its own text has outdated it."""
        name = module.name
        needed = [records.path(self.build, name), records.pristine_path(self.build, name)]
        if not all(path.exists() for path in [*needed, self.library / module_file(name, ".olean")]):
            return None
        if read_json(needed[0])["inputs_key"] != self.inputs_key(module, keys):
            return None
        record = records.read(self.build, name)
        return record if record.shared_helpers == self._shared_helpers(record.cards) else None

    def _lean(
        self, module: Module, source: str, kept: Mapping[str, str], *, placeholder: bool, compile: bool
    ) -> Any:
        olean = self.library / module_file(module.name, ".olean")
        if compile:
            # A published kit shares these files by hard links, so they are never written through.
            for path in compiled_files(self.library, module.name):
                path.unlink()
            olean.parent.mkdir(parents=True, exist_ok=True)
        request = {
            "module": module.name,
            "source": source,
            "options": option_words(self.project.options[module.library]),
            "placeholder": placeholder,
            "axiomPrefix": AXIOM_PREFIX,
            "blank": False,
            "given": list(kept),
            "closure": self.kit.closure(module.name)[0],
            "olean": str(olean) if compile else None,
        }
        found = tool.run(self.runtime, "stub", request)
        for card in found.get("cards", []):
            card["given"] = kept.get(card["name"], card["given"])
        return found

    def refresh(self, module: Module, record: Record) -> bool:
        """Parses a changed text without compiling it. If only proofs changed, takes them and says so."""
        if self._strips(module) or not record.cards:
            return False
        kept = {card["name"]: card["given"] for card in record.cards if card["given"]}
        try:
            found = self._lean(
                module, read_source(self.build.source, module.file), kept, placeholder=True, compile=False
            )
        except Fault:
            return False
        if (
            found.get("stub") != record.pristine.stub
            or self._shared_helpers(found["cards"]) != record.shared_helpers
        ):
            return False
        records.write(self.build, replace(record, source_key=module.source_key, cards=found["cards"]))
        return True

    def _compile(self, module: Module, source: str) -> tuple[Any, list[str]]:
        """The tool's facts, and the cards whose helpers are shared."""
        # Only a guess, which saves a run: the tool finds the cards.
        if module.listed and ("theorem" in source or "lemma" in source):
            found, shared = self._compile_cards(module, source)
            if found.get("cards"):
                return found, shared
        found = self._lean(module, source, {}, placeholder=False, compile=True)
        return found if module.listed else found | {"cards": []}, []

    def _compile_cards(self, module: Module, source: str) -> tuple[Any, list[str]]:
        """Stubs all the cards but the fewest that must keep their proofs."""
        kept = dict.fromkeys(self.build.settings["given"], given.CONFIGURED)

        def attempt(names: list[str]) -> Any:
            more = dict.fromkeys(names, given.NEEDED)
            return self._lean(module, source, more | kept, placeholder=True, compile=True)

        def works(names: list[str]) -> bool:
            return "problem" not in attempt(names)

        found = attempt([])
        parsed = (
            self._lean(module, source, {}, placeholder=True, compile=False) if "problem" in found else found
        )
        names = [card["name"] for card in parsed.get("cards", [])]
        if shared := self._shared_helpers(parsed.get("cards", [])):
            kept = dict.fromkeys(shared, given.SHARED_HELPER) | kept
            found = attempt([])
        if "problem" in found and names and works(names):
            found = attempt(given.fewest(names, works))
        return found, shared

    def _strips(self, module: Module) -> bool:
        return self.strip or module.name in self.bare

    def _without_quotes(self, module: Module, found: Any) -> str | None:
        """The module's text without the comments that the settings remove, if it has any."""
        from fluidlean.release.leaks.quotes import quoting_comments

        stub = found["stub"].encode()
        proofs = [(tuple(card["span"]), card["proof"]) for card in found["cards"] if card["given"] is None]
        comments = [tuple(span) for span in found["comments"]]
        quotes = comments if module.name in self.bare else quoting_comments(stub, comments, proofs)
        if not quotes:
            return None
        for (start, stop), text in sorted([*proofs, *((span, "") for span in quotes)], reverse=True):
            stub = stub[:start] + text.encode() + stub[stop:]
        return str(stub.decode())

    def stub(self, name: str) -> None:
        """Brings a module's files up to date. Those of its imports must be."""
        module = self.project.modules[name]
        keys = {each: read_json(records.pristine_path(self.build, each))["key"] for each in module.imports}
        if (record := self.reusable(module, keys)) and record.source_key == module.source_key:
            return
        records.path(self.build, name).unlink(missing_ok=True)
        started = time.monotonic()
        found, shared = self._compile(module, read_source(self.build.source, module.file))
        if (
            self._strips(module)
            and "problem" not in found
            and (source := self._without_quotes(module, found))
        ):
            lines = [card["line"] for card in found["cards"]]
            found, shared = self._compile(module, source)
            for card, line in zip(found.get("cards", []), lines, strict=False):
                card["line"] = line
        if problem := found.get("problem"):
            hint = IMPORTED_PROOF_HINT if module.imports else ""
            raise InputError(f"{module.file}:{problem['line']} does not compile: {problem['message']}{hint}")
        pristine = self._pristine(module, found, key_of(self._base_key(module, keys), found["stub"], found["blank"]))
        facts = (found["cards"], found["comments"], found["constants"], shared, time.monotonic() - started)
        records.write(self.build, Record(pristine, self.inputs_key(module, keys), module.source_key, *facts))
        print(f"stubbed {name}", flush=True)

    def _pristine(self, module: Module, found: Any, key: str) -> Pristine:
        cards = [
            Card(card["uid"], card["name"], card["signature"], tuple(card["span"]), tuple(card["command"]))
            for card in found["cards"]
            if card["given"] is None
        ]
        taken = {card.name for card in cards} | {card.axiom for card in cards}
        return Pristine(
            name=module.name,
            key=key,
            stub=found["stub"],
            options=self.project.options[module.library] | ({BLANK: True} if found["blank"] else {}),
            is_module=found["is_module"],
            header=found["header"],
            cards=cards,
            definitions=[name for name in found["written"] if name not in taken],
            digests=found["digests"],
            constants={c["name"]: {k: c[k] for k in ("lines", "mentions")} for c in found["constants"]},
        )
