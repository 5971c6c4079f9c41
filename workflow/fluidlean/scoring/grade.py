"""Grades a task of either protocol, against the pristine stubs."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from fluidlean.core import machine
from fluidlean.core.pool import WorkerPool
from fluidlean.grader import repository, submission, tool
from fluidlean.grader.attempts import Compiler
from fluidlean.grader.blueprint import cards as blueprint
from fluidlean.grader.blueprint.corpus import card_module, slug_of
from fluidlean.grader.errors import InputError
from fluidlean.grader.grading import Cache, Graded, Grading, ProtocolGrader
from fluidlean.grader.kit import Kit, Task
from fluidlean.grader.records import Failure, Message
from fluidlean.grader.tasks import is_single
from fluidlean.grader.verdict import FileRefused, ModuleVerdict, Verdict
from fluidlean.scoring import answers, feedback
from fluidlean.scoring.card_facts import facts_of
from fluidlean.scoring.source_map import SourceMap


def _module_slot(kit: Kit, task: Task, sandbox: bool) -> tuple[str, answers.Slot]:
    pristine, card = repository.single_card(kit, task)
    return card.name, answers.Slot.in_module(kit, pristine, card, sandbox)


def _blueprint_slot(kit: Kit, task: Task, sandbox: bool) -> tuple[str, answers.Slot]:
    slug = slug_of(task.modules[0])
    return kit.blueprint.stub(card_module(slug)).name, answers.Slot.in_blueprint(kit, slug, sandbox)


class _Protocol(Struct, frozen=True):
    grader: ProtocolGrader
    # A single card's name, and where its answer goes.
    slot: Callable[[Kit, Task, bool], tuple[str, answers.Slot]]


PROTOCOLS = {
    "modules": _Protocol(repository, _module_slot),
    "blueprint": _Protocol(blueprint, _blueprint_slot),
}


def workers(kit: Kit) -> int:
    """As many modules at once as there are cores, if the memory could hold each at its cap."""
    return max(1, min(machine.cores(), machine.memory_mb() // kit.limits.memory_mb))


def _verdict(
    kit: Kit, grading: Grading, task: Task, graded: Sequence[Graded], cards: list[dict[str, Any]]
) -> Verdict:
    credited, facts = sum(row["credited"] for row in cards), facts_of(kit)
    return {
        "task": task.id,
        "dataset_hash": facts.hash,
        "credited": credited,
        "total": len(cards),
        "completion": credited / len(cards) if cards else 0.0,
        "toolchain": grading.kit.settings["toolchain"],
        "sandboxed": grading.confinement == "bubblewrap",
        "confinement": grading.confinement,
        "graded_modules": sorted(each.module for each in graded if each.ran),
        "errors": [error for each in graded for error in _errors(each.module, each.verdict.failures)],
        "cards": [row | facts.of(row["uid"]).fields(task.id) for row in cards],
    }


def _errors(module: str, failures: Sequence[Failure]) -> list[dict[str, str]]:
    """The failed commands that held no card."""
    causes = [each.messages[0] for each in failures if not each.cards and each.reason == "proof_error"]
    return [{"module": module, "detail": f"line {m.line}: {m.text}"} for m in feedback.capped(causes)]


def _row(graded: Graded, uid: str, name: str) -> dict[str, Any]:
    refusal = graded.verdict.refusal(uid)
    messages = feedback.about(name, refusal, graded.verdict.failures) if refusal else []
    return feedback.row(uid, name, graded.module, refusal, messages)


def grade(
    kit: Kit,
    task_id: str,
    workspace: Path,
    *,
    modules: Sequence[str] | None = None,
    cache: Cache = None,
    sandbox: bool = True,
    pool: WorkerPool | None = None,
    compiler: Compiler | None = None,
) -> Verdict:
    """The verdict on a workspace, or on some of its `modules`. `cache` must be out of the agent's reach."""
    grading, task = Grading(kit.part(task_id), sandbox, cache, compiler or Compiler()), kit.task(task_id)
    grader = PROTOCOLS[kit.protocol].grader
    if not workspace.is_dir():
        raise InputError(f"The workspace {workspace} is not a folder.")
    wanted = set(task.modules if modules is None else map(grader.module_named, modules))
    if outside := sorted(wanted - set(task.modules)):
        raise InputError(f"The task {task_id} has no module {outside[0]}.")
    chosen = [name for name in task.modules if name in wanted]
    read = partial(grader.read, grading.kit, workspace)
    with WorkerPool(workers(grading.kit), tool.close) as own:
        graded = grader.grade_modules(grading, task, chosen, read, (pool or own).map if chosen[1:] else map)
    rows = [_row(each, uid, name) for each in graded for uid, name in each.cards.items()]
    return _verdict(kit, grading, task, graded, rows)


def _best_reading(
    grade: Callable[[str], Graded], slot: answers.Slot, data: bytes
) -> tuple[Graded, SourceMap]:
    """The first reading that settles the card, or else the first of all, at the answer's own lines."""
    tried: list[tuple[Graded, SourceMap]] = []
    for reading in answers.readings(slot, submission.accept(data, "the answer", slot.limits)):
        graded = grade(reading.seen.decode())
        verdict, [uid] = graded.verdict, graded.cards
        causes, refusal = [each.messages[0] for each in verdict.failures], verdict.refusal(uid)
        refusals = {uid: reading.refusal(refusal, causes)} if refusal else {}
        moved = replace(verdict, refusals=refusals, failures=[*map(reading.failure, verdict.failures)])
        tried.append((replace(graded, verdict=moved), reading))
        if not refusal or refusal.reason == "disproved":
            return tried[-1]
    (first, reading), repeatable = tried[0], all(each.verdict.repeatable for each, _ in tried)
    return replace(first, verdict=replace(first.verdict, repeatable=repeatable)), reading


def prepare(kit: Kit, task_id: str, *, sandbox: bool = True) -> None:
    """Has a fork server load what the answers to a single card need. Any other task needs nothing."""
    if is_single(task_id):
        _, slot = PROTOCOLS[kit.protocol].slot(kit.part(task_id), kit.task(task_id), sandbox)
        with tool.fork_server(slot.state):
            facts_of(kit).of(task_id)


def grade_answer(
    kit: Kit,
    task_id: str,
    answer: str | bytes,
    *,
    cache: Cache = None,
    sandbox: bool = True,
    heartbeats: int | None = None,
) -> tuple[Verdict, bool]:
    """The verdict on an answer to one card, and whether the machine's load can have had no part in it."""
    grading = Grading(kit.part(task_id), sandbox, cache, Compiler(heartbeats=heartbeats))
    task = kit.task(task_id)
    if not is_single(task_id):
        raise InputError(f"The task {task_id} takes a workspace folder. Only a single card takes an answer.")
    protocol, [uid], [module] = PROTOCOLS[kit.protocol], task.uids, task.modules
    name, slot = protocol.slot(grading.kit, task, sandbox)
    data = answer.encode(errors="surrogatepass") if isinstance(answer, str) else answer
    try:
        graded, reading = _best_reading(partial(protocol.grader.grade_single, grading, task), slot, data)
        messages = [message for failure in graded.verdict.failures for message in failure.messages]
        proof, edits = answers.proof(slot, reading), graded.verdict.suggestions
        suggested = answers.proof(slot, reading, edits) if edits else proof
    except FileRefused as refused:
        verdict = ModuleVerdict(frozenset(), {uid: refused.refusal}, refused.refusal.repeatable)
        graded, messages = Graded(module, {uid: name}, verdict, False), [Message(1, 0, "error", str(refused))]
        proof = suggested = ""
    row = feedback.row(uid, name, module, graded.verdict.refusal(uid), messages)
    row |= {"proof": proof, "suggestion": None if suggested == proof else facts_of(kit).with_names(suggested)}
    return _verdict(kit, grading, task, [graded], [row]), graded.verdict.repeatable


def grade_proof(kit: Kit, task_id: str, answer: str | bytes, **how: Any) -> Verdict:
    return grade_answer(kit, task_id, answer, **how)[0]
