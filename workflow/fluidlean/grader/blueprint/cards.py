"""Decides each card of a blueprint task."""

import os
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from fluidlean.core.cache import Cache
from fluidlean.grader import submission
from fluidlean.grader.attempts import Compiler
from fluidlean.grader.blueprint.corpus import AXIOM_PREFIX, Scope, axiom_name, card_module, solution_module
from fluidlean.grader.blueprint.examine import Examiner, Findings, Map
from fluidlean.grader.blueprint.tree import Reader, collect
from fluidlean.grader.kit import Kit
from fluidlean.grader.pristine import module_file
from fluidlean.grader.verdict import FileRefused, Refusal


def workspace_reader(kit: Kit, workspace: Path) -> Reader:
    def read(module: str) -> str:
        file = module_file(module)
        if not os.path.lexists(workspace / file):
            raise FileRefused("placeholder", f"there is no {file} yet")
        return submission.read(workspace, file, kit.limits)

    return read


def decide(
    kit: Kit,
    scope: Scope,
    slugs: Sequence[str],
    read: Reader,
    *,
    salt: str,
    unproved: Collection[str],
    each: Map = map,
    cache: Cache = None,
    sandbox: bool = True,
    heartbeats: int | None = None,
) -> tuple[dict[str, Findings], list[str]]:
    """What was found of each card, and the solutions for which Lean had to run. `salt` keys the cache."""
    runtime = kit.runtime(sandbox)
    tree = collect(kit, runtime, scope, [solution_module(slug) for slug in slugs], read)
    with tempfile.TemporaryDirectory(prefix="fluidlean-") as lib:
        examiner = Examiner(
            kit, runtime, tree, Path(lib).resolve(), Compiler(heartbeats=heartbeats), cache, salt
        )
        findings, fresh = examiner.examine(slugs, each)
    decided = {
        slug: replace(found, refusal=refusal(scope, slug, found, unproved))
        for slug, found in findings.items()
    }
    return decided, [solution_module(slug) for slug in fresh]


def refusal(scope: Scope, slug: str, findings: Findings, unproved: Collection[str]) -> Refusal | None:
    own_first = sorted(findings.axioms, key=lambda axiom: axiom[0] != axiom_name(slug))
    objections = filter(None, (_objection(scope, slug, unproved, *axiom) for axiom in own_first))
    return findings.refusal or next(objections, None)


def _objection(
    scope: Scope, slug: str, unproved: Collection[str], axiom: str, module: str | None
) -> Refusal | None:
    """Rule 3: besides the allowed axioms, only those of lower cards in scope, from their own stubs."""
    cited = axiom.removeprefix(f"{AXIOM_PREFIX}.")
    if cited == axiom:
        return Refusal(
            "axiom", f"the proof rests on the axiom `{axiom}`" + (f" of {module}" if module else "")
        )
    if module != card_module(cited):
        return Refusal("forged_axiom", f"the axiom `{axiom}` is not the one that the card's stub declares")
    if cited == slug:
        return Refusal("self_citation", f"the proof rests on its own card, `{axiom}`")
    if cited not in scope.heights:
        return Refusal("axiom", f"the proof rests on the card `{cited}`, which is not in the task")
    if scope.heights[cited] >= scope.heights[slug]:
        heights = f"its height is {scope.heights[cited]}, and this card's is {scope.heights[slug]}"
        return Refusal("later_card", f"the proof rests on the card `{cited}`, which is not lower: {heights}")
    if cited in unproved:
        return Refusal("unproved", f"the proof rests on the card `{cited}`, which the corpus does not prove")
    return None
