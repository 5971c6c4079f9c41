"""Grades a task of either protocol, against the pristine stubs."""

import os
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache as memoise
from pathlib import Path
from typing import Any

from fluidlean.core.errors import InputError
from fluidlean.core.files import key_of, key_of_files
from fluidlean.grader import submission
from fluidlean.grader.blueprint import cards as blueprint
from fluidlean.grader.blueprint.corpus import card_module, slug_of, solution_module
from fluidlean.grader.blueprint.tree import Reader
from fluidlean.grader.cache import Cache, recall, remember
from fluidlean.grader.kit import CARD_TASK, Kit, Task
from fluidlean.grader.module import grade_module, refuse_all
from fluidlean.grader.pristine import Pristine, module_file
from fluidlean.grader.tool import MB
from fluidlean.grader.verdict import FileRefused, ModuleVerdict, card_row


@memoise
def grader_key() -> str:
    """Changes with the grader's code."""
    return key_of_files((Path(__file__).parents[1] / "grader").rglob("*.py"))


def verdict_key(kit: Kit, *parts: Any) -> str:
    """Covers all that a verdict depends on besides `parts`, and none of the machine's paths."""
    return key_of(grader_key(), [kit.settings[name] for name in ("limits", "axioms", "extra_imports")], parts)


def workers(kit: Kit) -> int:
    """As many modules at once as there are cores, if the memory could hold each at its cap."""
    memory_mb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // MB
    return max(1, min(len(os.sched_getaffinity(0)), memory_mb // kit.limits.memory_mb))


def _grade(
    kit: Kit,
    task: Task,
    modules: Sequence[str],
    text_of: Callable[[Pristine], str],
    cache: Cache,
    sandbox: bool,
    off: Collection[str],
) -> dict[str, Any]:
    ran: list[str] = []
    kit.runtime(sandbox)  # Without a sandbox there is no verdict, even on an untouched workspace.

    def judge(pristine: Pristine) -> ModuleVerdict:
        try:
            source = text_of(pristine)
        except FileRefused as refused:
            return refuse_all(pristine, refused.refusal)
        key = verdict_key(kit, pristine.key, source, sandbox, sorted(off))
        if stored := recall(cache, key):
            return ModuleVerdict.from_json(stored)
        verdict = grade_module(kit, pristine, source, sandbox=sandbox, off=off)
        if source != pristine.stub:
            ran.append(pristine.name)
            remember(cache, key, vars(verdict), repeatable=verdict.repeatable)
        return verdict

    def report(name: str) -> tuple[list[dict[str, Any]], list[dict[str, str]]]:
        pristine = kit.module(name)
        cards = [card for card in pristine.cards if card.uid in task.uids]
        verdict = judge(pristine) if cards else ModuleVerdict({})
        rows = [card_row(card.uid, card.name, name, verdict.refusals.get(card.uid)) for card in cards]
        return rows, [{"module": name, "detail": error} for error in verdict.errors]

    with ThreadPoolExecutor(workers(kit)) as pool:
        reports = list(pool.map(report, modules))
    cards = [row for rows, _ in reports for row in rows]
    return _verdict(kit, task, cards, ran, [error for _, errors in reports for error in errors], sandbox)


def _grade_blueprint(
    kit: Kit,
    task: Task,
    modules: Sequence[str],
    read: Reader,
    cache: Cache,
    sandbox: bool,
    off: Collection[str],
) -> dict[str, Any]:
    slugs = [*map(slug_of, modules)]
    salt = verdict_key(kit, sandbox, sorted(off))
    scope = kit.scope(task.id)
    found, ran = blueprint.decide(
        kit, scope, slugs, read, salt=salt, workers=workers(kit), cache=cache, sandbox=sandbox, off=off
    )
    stubs = {slug: kit.blueprint.stub(card_module(slug)) for slug in slugs}
    cards = [card_row(s.uid, s.name, solution_module(slug), found[slug].refusal) for slug, s in stubs.items()]
    return _verdict(kit, task, cards, ran, [], sandbox)


def _verdict(
    kit: Kit, task: Task, cards: list[dict[str, Any]], ran: list[str], errors: list[Any], sandbox: bool
) -> dict[str, Any]:
    credited = sum(row["credited"] for row in cards)
    return {
        "task": task.id,
        "credited": credited,
        "total": len(cards),
        "completion": credited / len(cards) if cards else 0.0,
        "toolchain": kit.settings["toolchain"],
        "sandboxed": sandbox,
        "graded_modules": sorted(ran),
        "errors": errors,
        "cards": cards,
    }


def grade(
    kit: Kit,
    task_id: str,
    workspace: Path,
    *,
    modules: Sequence[str] | None = None,
    cache: Cache = None,
    sandbox: bool = True,
    off: Collection[str] = (),
) -> dict[str, Any]:
    """The verdict on a workspace, or on some of its `modules`. `cache` must be out of the agent's reach."""
    kit = kit.part(task_id)
    task = kit.task(task_id)
    if not workspace.is_dir():
        raise InputError(f"The workspace {workspace} is not a folder.")
    if kit.protocol == "blueprint" and modules:
        modules = [solution_module(slug_of(name)) for name in modules]
    if outside := sorted(set(modules or ()) - set(task.modules)):
        raise InputError(f"The task {task_id} has no module {outside[0]}.")
    chosen = [name for name in task.modules if modules is None or name in modules]
    if kit.protocol == "blueprint":
        read = blueprint.workspace_reader(kit, workspace)
        return _grade_blueprint(kit, task, chosen, read, cache, sandbox, off)

    def text_of(pristine: Pristine) -> str:
        return submission.read(workspace, module_file(pristine.name), kit.limits)

    return _grade(kit, task, chosen, text_of, cache, sandbox, off)


def grade_proof(
    kit: Kit, task_id: str, proof: str | bytes, *, cache: Cache = None, sandbox: bool = True
) -> dict[str, Any]:
    """The verdict on one card's proof: the text from `:=` on, or just the term or `by` block."""
    kit = kit.part(task_id)
    task = kit.task(task_id)
    if not task_id.startswith(CARD_TASK):
        raise InputError(f"The task {task_id} takes a workspace folder. Only {CARD_TASK}<uid> takes a proof.")
    data = proof.encode(errors="surrogatepass") if isinstance(proof, str) else proof
    if kit.protocol == "blueprint":
        read = blueprint.answer_reader(kit, slug_of(task.modules[0]), data)
        return _grade_blueprint(kit, task, task.modules, read, cache, sandbox, ())

    def text_of(pristine: Pristine) -> str:
        text = submission.accept(data, "the proof", kit.limits).rstrip()
        opening = "".join(text.split(maxsplit=1)[:1])
        whole = opening == "where" or opening.startswith((":=", "|"))
        # On lines of its own, the proof keeps the columns that it was written with.
        return pristine.with_proofs(dict.fromkeys(task.uids, f"{'' if whole else ':='}\n{text}\n"))

    return _grade(kit, task, task.modules, text_of, cache, sandbox, ())
