"""What an agent is shown of a blueprint: whole modules, each of which holds one statement or definition."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from fluidlean.grader.blueprint.corpus import (
    AGENT_ROOT,
    Stub,
    card_module,
    solution_module,
    solution_name,
)
from fluidlean.grader.kit import Kit
from fluidlean.grader.pristine import COMPILED, PLACEHOLDER_MODULE, module_file
from fluidlean.prompts.prompt import Site
from fluidlean.prompts.ranking import Index, Statement
from fluidlean.prompts.wording import BANNED, HIDDEN, HOLE, code, fenced, paragraphs, unproved
from fluidlean.scoring.answers import Slot

BUILT = Path(".lake/build/lib/lean")
_BANNED = f"{BANNED}, or a `set_option` for `debug.*`, for the compiler, or to a string"


def _source(stub: Stub, *, as_goal: bool = False) -> str:
    text, (start, stop) = stub.text.encode(), stub.span
    hole = HOLE if as_goal else HIDDEN * bool(stub.uid) + text[stop:].decode()
    return (text[:start].decode() + hole).replace(f"import {PLACEHOLDER_MODULE}\n", "", 1).strip()


def _description(stub: Stub) -> str:
    return stub.description.strip() and fenced(stub.description, language="text")


def furnish(kit: Kit, task_id: str, out: Path) -> list[str]:
    """Adds the task's modules to the empty Lake project. Lake takes their .oleans as they are."""
    scope = kit.scope(task_id)
    (out / module_file(f"{AGENT_ROOT}x")).parent.mkdir(parents=True, exist_ok=True)
    for module in scope.modules:
        for folder in (out, out / BUILT):
            (folder / module_file(module)).parent.mkdir(parents=True, exist_ok=True)
        (out / module_file(module)).write_bytes(kit.blueprint.stub(module).text.encode())
        for file in (module_file(module, suffix) for suffix in COMPILED):
            if file.suffix == ".olean" or (kit.root / "lib" / file).exists():
                shutil.copyfile(kit.root / "lib" / file, out / BUILT / file)
    lines = [
        f"Cards to prove: {len(scope.counted)}. Your score is the fraction of them that the grader credits.",
        "For the card M, whose statement is in `Theorems/Thm_M.lean`, write `P2M/Sol/S_M.lean` with",
        "`theorem P2MW.S_M.solution`, of the same type. Check it with `./lake build P2M.Sol.S_M`.",
        "",
        "- A proof may cite a card of strictly smaller height, proved or not: import its module.",
        "  It may not cite its own card, or one of the same or a greater height.",
        "- You may add helper modules under `P2M/Sol/`, and your modules may import each other.",
        f"- You may import any module here, and those of {', '.join(kit.settings['extra_imports'])}.",
        "- Only `.lean` files under `P2M/Sol/` are read. Editing any other file changes nothing.",
        "- A card earns nothing if its module, or one of yours that it imports, has an error or uses",
        f"  {_BANNED}.",
    ]
    for slug, height in scope.heights.items():
        stub = kit.blueprint.stub(card_module(slug))
        work = f"Write {code(solution_name(slug))} in {code(str(module_file(solution_module(slug))))}."
        given = "Given: it may be cited, and earns nothing." if slug in kit.citable else unproved([stub.name])
        title, role = f"\n## {code(slug)} (height {height})", work if slug in scope.counted else given
        lines += [paragraphs(title, role, fenced(_source(stub)), _description(stub)).rstrip()]
    return lines


def prompt(kit: Kit, task_id: str) -> str:
    scope = kit.scope(task_id)
    stubs = {module: kit.blueprint.stub(module) for module in sorted(scope.modules)}
    goal = stubs.pop(card_module(scope.counted[0]))
    barred = [card_module(slug) for slug in scope.heights if slug not in kit.citable]
    # An unproved card's module is shown only if another statement imports it.
    words = {word for stub in (goal, *stubs.values()) for word in stub.text.split()}
    shown = {module: stub for module, stub in stubs.items() if module not in barred or module in words}
    return paragraphs(
        f"Prove {code(goal.name)} in Lean 4 ({kit.settings['toolchain']}). It is stated at the end.",
        _description(goal),
        "You may import these modules and cite their theorems. `sorry` stands for a proof that is not shown."
        * bool(shown),
        *(f"{code(module)}:\n\n{fenced(_source(stub))}" for module, stub in shown.items()),
        unproved([stubs[module].name for module in barred]),
        "Answer with a whole Lean file: its imports, any helpers, and `theorem solution` with the same "
        "statement; or with the proof alone, if it needs no other import. Give the answer bare, or end "
        f"your reply with it in a ```lean block. It may not use {_BANNED}.",
        fenced(_source(goal, as_goal=True)),
    )


def _citable_modules(kit: Kit, task_id: str) -> list[str]:
    scope = kit.scope(task_id)
    top = max((scope.heights[slug] for slug in scope.counted), default=0)
    return [
        card_module(slug) for slug, height in scope.heights.items() if height < top and slug in kit.citable
    ]


def matching(kit: Kit, task_id: str, query: str) -> Iterator[Statement]:
    lower = _citable_modules(kit, task_id)
    stubs = zip(lower, map(kit.blueprint.stub, lower), strict=True)
    index = Index(
        Statement(stub.uid, stub.name, name, stub.signature, source=_source(stub)) for name, stub in stubs
    )
    return index.matching(query, np.ones(len(lower), dtype=bool))


def site(kit: Kit, task_id: str, sandbox: bool) -> Site:
    """Every card that a solution may import is imported."""
    scope, lower = kit.scope(task_id), _citable_modules(kit, task_id)
    slot = Slot.in_blueprint(kit, scope.counted[-1], sandbox)
    assert slot.state.imports
    header = slot.state.imports.header
    header = replace(header, imports=[*header.imports, *(f"import {module}" for module in lower)])
    state = replace(slot.state, imports=replace(slot.state.imports, header=header))
    barred = [
        kit.blueprint.stub(card_module(slug)).declares for slug in scope.heights if slug not in kit.citable
    ]
    return Site(replace(slot, state=state), barred, sorted(scope.modules))
