"""Grades a task of either protocol, against the pristine stubs."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache as memoise
from pathlib import Path
from typing import Any

from fluidlean.core import machine
from fluidlean.core.cache import Cache, recall, remember
from fluidlean.core.errors import InputError
from fluidlean.core.files import key_of, key_of_files
from fluidlean.grader import submission
from fluidlean.grader.blueprint import cards as blueprint
from fluidlean.grader.blueprint.corpus import card_module, slug_of, solution_module
from fluidlean.grader.blueprint.tree import Reader
from fluidlean.grader.kit import CARD_TASK, Kit, Task
from fluidlean.grader.module import grade_module, refuse_all
from fluidlean.grader.pristine import Card, Pristine, module_file
from fluidlean.grader.verdict import FileRefused, ModuleVerdict, card_row


@memoise
def grader_key() -> str:
    """Changes with the grader's code."""
    return key_of_files((Path(__file__).parents[1] / "grader").rglob("*.py"))


def verdict_key(kit: Kit, *parts: Any) -> str:
    """Covers all that a verdict depends on besides `parts`, and none of the machine's paths."""
    settings = [
        kit.settings.get(name) for name in ("limits", "axioms", "extra_imports", "settable", "tool_source")
    ]
    return key_of(grader_key(), settings, parts)


def workers(kit: Kit) -> int:
    """As many modules at once as there are cores, if the memory could hold each at its cap."""
    return max(1, min(machine.cores(), machine.memory_mb() // kit.limits.memory_mb))


def _grade(
    kit: Kit,
    task: Task,
    modules: Sequence[str],
    text_of: Callable[[Pristine], tuple[str, Card | None]],
    cache: Cache,
    sandbox: bool,
    heartbeats: int | None = None,
) -> dict[str, Any]:
    ran: list[str] = []
    kit.runtime(sandbox)  # Without a sandbox there is no verdict, even on an untouched workspace.

    def judge(pristine: Pristine) -> ModuleVerdict:
        try:
            source, last = text_of(pristine)
        except FileRefused as refused:
            return refuse_all(pristine, refused.refusal)
        key = verdict_key(
            kit, pristine.key, source, last and last.uid, sandbox, heartbeats, sorted(kit.unproved)
        )
        if stored := recall(cache, key, ModuleVerdict):
            return stored
        verdict = grade_module(kit, pristine, source, sandbox=sandbox, heartbeats=heartbeats, last=last)
        if source != pristine.stub:
            ran.append(pristine.name)
            remember(cache, key, verdict, repeatable=verdict.repeatable)
        return verdict

    def report(name: str) -> tuple[list[dict[str, Any]], list[dict[str, str]]]:
        pristine = kit.module(name)
        cards = [card for card in pristine.cards if card.uid in task.uids]
        verdict = judge(pristine) if cards else ModuleVerdict({})
        rows = [card_row(card.uid, card.name, name, verdict.refusals.get(card.uid)) for card in cards]
        helpers = (
            each.messages[0] for each in verdict.failures if not each.cards and each.reason == "proof_error"
        )
        return rows, [{"module": name, "detail": f"line {first.line}: {first.text}"} for first in helpers]

    with ThreadPoolExecutor(workers(kit) if len(modules) > 1 else 1) as pool:
        reports = list((pool.map if len(modules) > 1 else map)(report, modules))
    cards = [row for rows, _ in reports for row in rows]
    return _verdict(kit, task, cards, ran, [error for _, errors in reports for error in errors], sandbox)


def _grade_blueprint(
    kit: Kit,
    task: Task,
    modules: Sequence[str],
    read: Reader,
    cache: Cache,
    sandbox: bool,
    heartbeats: int | None = None,
) -> dict[str, Any]:
    slugs = [*map(slug_of, modules)]
    salt = verdict_key(kit, sandbox, heartbeats)
    scope = kit.scope(task.id)
    with ThreadPoolExecutor(workers(kit)) as pool:
        each = pool.map if len(slugs) > 1 else map
        found, ran = blueprint.decide(
            kit, scope, slugs, read, salt=salt, each=each, cache=cache, sandbox=sandbox, heartbeats=heartbeats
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
        return _grade_blueprint(kit, task, chosen, read, cache, sandbox)

    def text_of(pristine: Pristine) -> tuple[str, None]:
        return submission.read(
            workspace, module_file(pristine.name), kit.limits, len(pristine.stub.encode())
        ), None

    return _grade(kit, task, chosen, text_of, cache, sandbox)


def grade_proof(
    kit: Kit,
    task_id: str,
    proof: str | bytes,
    *,
    cache: Cache = None,
    sandbox: bool = True,
    heartbeats: int | None = None,
) -> dict[str, Any]:
    """The verdict on one card's proof: the text from `:=` on, or just the term or `by` block."""
    kit = kit.part(task_id)
    task = kit.task(task_id)
    if not task_id.startswith(CARD_TASK):
        raise InputError(f"The task {task_id} takes a workspace folder. Only {CARD_TASK}<uid> takes a proof.")
    data = proof.encode(errors="surrogatepass") if isinstance(proof, str) else proof
    if kit.protocol == "blueprint":
        read = blueprint.answer_reader(kit, slug_of(task.modules[0]), data)
        return _grade_blueprint(kit, task, task.modules, read, cache, sandbox, heartbeats)

    def text_of(pristine: Pristine) -> tuple[str, Card]:
        card = next(card for card in pristine.cards if card.uid in task.uids)
        text = submission.accept(data, "the proof", kit.limits).rstrip()
        opening = "".join(text.split(maxsplit=1)[:1])
        whole = opening == "where" or opening.startswith((":=", "|"))
        # On lines of its own, the proof keeps the columns that it was written with.
        return pristine.ending_with(card, f"{'' if whole else ':='}\n{text}\n"), card

    return _grade(kit, task, task.modules, text_of, cache, sandbox, heartbeats)
