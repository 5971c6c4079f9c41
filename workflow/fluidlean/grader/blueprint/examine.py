"""Compiles the agent's modules in a sandbox, and has the judge report on each solution.

What is found out here does not depend on the task, so it is kept under a key of the sources alone.
"""

import tempfile
from base64 import b64decode, b64encode
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fluidlean.core.errors import Fault
from fluidlean.core.files import key_of
from fluidlean.grader import tool
from fluidlean.grader.attempts import judge_submission
from fluidlean.grader.blueprint.corpus import (
    COMPILED,
    CORPUS_ROOTS,
    card_module,
    solution_module,
    solution_name,
)
from fluidlean.grader.blueprint.tree import Tree, in_file
from fluidlean.grader.cache import Cache, recall, remember
from fluidlean.grader.kit import Kit
from fluidlean.grader.pristine import module_file, option_words
from fluidlean.grader.tool import Runaway, Runtime
from fluidlean.grader.verdict import FileRefused, Refusal

# A module's constants in the checked format that the judge reads. It never maps an agent's .olean.
EXPORT = ".export"


@dataclass(frozen=True)
class Findings:
    """Why a solution is refused, or else what it rests on."""

    refusal: Refusal | None = None
    # Each axiom beyond the allowed ones, with the module that declares it, unless the agent does.
    axioms: list[tuple[str, str | None]] = field(default_factory=list)
    # Each theorem of the solution's module, with the bytes at which its proof starts and stops.
    proofs: list[tuple[str, tuple[int, int]]] = field(default_factory=list)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Findings":
        return cls(stored["refusal"] and Refusal(*stored["refusal"]), stored["axioms"], stored["proofs"])

    @property
    def repeatable(self) -> bool:
        """False when a cap on time or memory decided, which a quieter machine might not repeat."""
        return self.refusal is None or self.refusal.reason not in ("timeout", "memory")


class Examiner:
    """Lives for one grade. `lib` is an empty folder, which gathers the agent's .oleans."""

    def __init__(
        self,
        kit: Kit,
        runtime: Runtime,
        tree: Tree,
        lib: Path,
        cache: Cache,
        salt: str,
        off: Collection[str],
    ) -> None:
        self._kit, self._runtime, self._tree = kit, runtime, tree
        self._lib, self._cache, self._off = lib, cache, off
        self._refusals: dict[str, Refusal] = {}
        self._proofs: dict[str, list[tuple[str, tuple[int, int]]]] = {}
        self._imported = {name for module in tree.modules.values() for name in module.own}
        self._stub_keys: dict[str, str] = {}
        self._keys: dict[str, str] = {}
        for name in (name for layer in tree.layers for name in layer):
            module = tree.modules[name]
            below = [self._keys[each] for each in module.own]
            below += [self._stub_key(each) for each in module.others if each.startswith(CORPUS_ROOTS)]
            self._keys[name] = key_of(salt, kit.settings["environment"], name, module.source, below)

    def _stub_key(self, module: str) -> str:
        if module not in self._stub_keys:
            olean = self._kit.root / "lib" / module_file(module, ".olean")
            if not olean.exists():
                raise Fault(f"{olean} is missing. Run the build again to restore it.")
            self._stub_keys[module] = self._kit.blueprint.stub(module).key
        return self._stub_keys[module]

    def _card_key(self, slug: str) -> str:
        return key_of(self._keys[solution_module(slug)], self._stub_key(card_module(slug)))

    def recall(self, slug: str) -> Findings | None:
        found = recall(self._cache, self._card_key(slug))
        return Findings.from_json(found) if found else None

    def compile(self, name: str) -> None:
        """Call it after the module's imports."""
        if broken := [each for each in self._tree.modules[name].own if each in self._refusals]:
            self._refusals[name] = self._refusals[broken[0]]
            return
        compiled = recall(self._cache, self._keys[name]) or self._compile_afresh(name)
        if compiled["refusal"]:
            self._refusals[name] = in_file(name, Refusal(*compiled["refusal"]))
            return
        self._proofs[name] = compiled["proofs"]
        folder = self._lib / module_file(name).parent
        folder.mkdir(parents=True, exist_ok=True)
        for file, content in compiled["files"].items():
            (folder / file).write_bytes(b64decode(content))

    def _compile_afresh(self, name: str) -> dict[str, Any]:
        with tempfile.TemporaryDirectory(prefix="fluidlean-") as folder:
            refusal, proofs = self._run_compiler(name, Path(folder).resolve())
            # Only the judge needs a module that nothing imports.
            wanted = () if refusal else (EXPORT, *COMPILED) if name in self._imported else (EXPORT,)
            built = [Path(folder) / module_file(name, suffix).name for suffix in wanted]
            files = {file.name: b64encode(file.read_bytes()).decode() for file in built if _is_plain(file)}
        compiled = {"refusal": refusal, "proofs": proofs, "files": files}
        if name in self._imported:
            remember(self._cache, self._keys[name], compiled, repeatable=Findings(refusal).repeatable)
        return compiled

    def _run_compiler(self, name: str, out: Path) -> tuple[Refusal | None, list[Any]]:
        limits = self._kit.limits
        request = {
            "module": name,
            "source": self._tree.modules[name].source,
            "options": option_words(self._kit.settings["options"]),
            "hygiene": "hygiene" not in self._off,
            "maxDepth": limits.depth,
            "olean": str(out / module_file(name, ".olean").name),
            "exported": str(out / module_file(name, EXPORT).name),
        }
        runtime = replace(self._runtime, lean_path=(*self._runtime.lean_path, self._lib))
        try:
            facts = tool.run(runtime, "blueprint-compile", request, limits=limits, writable=[out])
        except Runaway as runaway:
            reason = "too_deep" if runaway.step == "parse" else runaway.reason
            return Refusal(reason, f"line {runaway.at}: it {runaway.detail}"), []
        if refusal := facts.get("refusal"):
            return Refusal(refusal["reason"], f"line {refusal['line']}: {refusal['message']}"), []
        return None, facts["proofs"]

    def judge(self, slug: str) -> Findings:
        """Call it after the solution's module is compiled."""
        refusal = self._refusals.get(solution_module(slug))
        try:
            findings = Findings(refusal) if refusal else self._run_judge(slug)
        except FileRefused as refused:
            findings = Findings(refused.refusal)
        remember(self._cache, self._card_key(slug), vars(findings), repeatable=findings.repeatable)
        return findings

    def _run_judge(self, slug: str) -> Findings:
        names = self._tree.closure([solution_module(slug)])
        request = {
            "card": card_module(slug),
            "declares": self._kit.blueprint.stub(card_module(slug)).declares,
            "imports": [*dict.fromkeys(each for name in names for each in self._tree.modules[name].others)],
            "exports": [str(self._lib / module_file(name, EXPORT)) for name in names],
            "solution": solution_name(slug),
            "axioms": self._kit.settings["axioms"],
            "check": "kernel" not in self._off,
            "statement": "statement" not in self._off,
        }
        # One runaway decides the card, so there is no second attempt.
        limits = replace(self._kit.limits, runaways=0)
        judged, _ = judge_submission(self._runtime, limits, request, [self._lib], "blueprint-judge")
        if "refusal" in judged:
            return Findings(Refusal(*judged["refusal"]))
        if "rejected" in judged:
            # What uses a rejected definition is rejected too, and says less.
            name, objection = min(judged["rejected"], key=lambda each: "unknown constant" in each[1])
            return Findings(Refusal("kernel", f"the kernel rejects `{name}`: {objection}"))
        return Findings(None, sorted(judged["axioms"], key=lambda each: each[0]), self._proofs[names[-1]])


def _is_plain(file: Path) -> bool:
    return file.is_file() and not file.is_symlink()
