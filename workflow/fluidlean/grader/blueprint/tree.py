"""The agent's modules that some solutions need, and rule 1 for their imports."""

import re
from collections.abc import Collection, Iterable

from msgspec import Struct

from fluidlean.core.graphs import reached
from fluidlean.grader.attempts import read_header
from fluidlean.grader.blueprint.corpus import AGENT_ROOT, CORPUS_ROOTS, Scope
from fluidlean.grader.grading import Reader
from fluidlean.grader.kit import Kit
from fluidlean.grader.pristine import PLACEHOLDER_MODULE, module_file
from fluidlean.grader.records import Header
from fluidlean.grader.tool import Runtime, search_path
from fluidlean.grader.verdict import FileRefused, Refusal

MAX_HELPERS = 1000
MAX_IMPORTS = 5000
# A module's name becomes a path, so it may hold no «quoted» part, and must leave room for a suffix.
_PLAIN_NAME = re.compile(r"[\w'!?]+(\.[\w'!?]+)*")
_LONGEST_NAME = 240


class Module(Struct, frozen=True):
    source: str
    header: Header
    # Its imports: the agent's own modules, and all others.
    own: list[str]
    others: list[str]


class Tree(Struct):
    modules: dict[str, Module] = {}
    refusals: dict[str, Refusal] = {}
    # The modules that may be compiled. Each imports only from the layers before its own.
    layers: list[list[str]] = []

    def closure(self, names: Iterable[str]) -> list[str]:
        """These modules and the agent's modules below them, each after those that it imports."""
        seen = reached(names, lambda name: self.modules[name].own)
        return [name for layer in self.layers for name in layer if name in seen]


def in_file(module: str, refusal: Refusal) -> Refusal:
    return Refusal(refusal.reason, f"{module_file(module)}, {refusal.detail}")


def collect(kit: Kit, runtime: Runtime, scope: Scope, solutions: Collection[str], read: Reader) -> Tree:
    """Reads the solutions and whatever they import of the agent's. No other file is touched."""
    tree, wave = Tree(), list(solutions)
    while wave:
        for name in wave:
            try:
                if len(tree.modules) >= len(solutions) + MAX_HELPERS:
                    raise FileRefused("too_large", f"there are more than {MAX_HELPERS} helper modules")
                tree.modules[name] = _module(kit, runtime, scope, name, read(name))
            except FileRefused as refused:
                tree.refusals[name] = refused.refusal
        wanted = {each for module in tree.modules.values() for each in module.own}
        wave = sorted(wanted - tree.modules.keys() - tree.refusals.keys())
    _arrange(tree)
    return tree


def _module(kit: Kit, runtime: Runtime, scope: Scope, name: str, source: str) -> Module:
    if source.count("import") > MAX_IMPORTS:
        raise FileRefused("too_large", f"{module_file(name)} has over {MAX_IMPORTS} imports")
    try:
        report = read_header(runtime, kit.limits, source)
        for objection in filter(None, (_objection(kit, runtime, scope, each) for each in report.modules)):
            raise FileRefused("imports", objection)
    except FileRefused as refused:
        raise FileRefused.of(in_file(name, refused.refusal)) from None
    own = [each for each in report.modules if each.startswith(AGENT_ROOT)]
    return Module(source, report.header, own, [each for each in report.modules if each not in own])


def _objection(kit: Kit, runtime: Runtime, scope: Scope, name: str) -> str | None:
    missing = f"there is no module `{name}` to import"
    if not _PLAIN_NAME.fullmatch(name) or len(name.encode()) > _LONGEST_NAME:
        return missing
    if name.startswith(AGENT_ROOT) or name in ("Init", PLACEHOLDER_MODULE):
        return None
    if name.startswith(CORPUS_ROOTS):
        return None if name in scope.modules else f"`{name}` is not in the task, so it may not be imported"
    if name.partition(".")[0] not in kit.settings["extra_imports"]:
        return f"`{name}` may not be imported; the libraries are {', '.join(kit.settings['extra_imports'])}"
    folders = search_path(runtime)
    return None if any((folder / module_file(name, ".olean")).exists() for folder in folders) else missing


def _arrange(tree: Tree) -> None:
    """Puts the modules in layers. One that imports a refused module, or a cycle, is refused as well."""
    waiting = dict(tree.modules)
    while waiting:
        ready = [name for name, module in waiting.items() if not any(each in waiting for each in module.own)]
        if not ready:
            trail = [min(waiting)]
            while trail[-1] not in trail[:-1]:
                trail.append(next(each for each in waiting[trail[-1]].own if each in waiting))
            cycle = trail[trail.index(trail[-1]) :]
            for name in cycle[1:]:
                tree.refusals[name] = Refusal("imports", f"the imports form a cycle: {' -> '.join(cycle)}")
                del waiting[name]
        for name in ready:
            if broken := next((each for each in waiting.pop(name).own if each in tree.refusals), None):
                refusal = tree.refusals[broken]
                absent = Refusal("missing_file", f"{module_file(broken)} is imported, and is missing")
                tree.refusals[name] = absent if refusal.reason == "placeholder" else refusal
        tree.layers.append([name for name in ready if name not in tree.refusals])
