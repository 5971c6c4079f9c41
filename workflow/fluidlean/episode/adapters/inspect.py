"""For Inspect: `inspect eval fluidlean/prove -T dir=DIR`."""

import math
from pathlib import Path
from typing import Any

from anyio import to_thread
from inspect_ai import Epochs, Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser
from inspect_ai.scorer import (
    Metric,
    SampleScore,
    Score,
    Scorer,
    Target,
    metric,
    pass_at,
    scorer,
    stderr,
)
from inspect_ai.solver import Generate, Solver, TaskState, solver
from msgspec import convert, structs

from fluidlean.dataset.diff import new_statements
from fluidlean.dataset.summary.scores import summarise
from fluidlean.dataset.verdicts import CardVerdict
from fluidlean.dataset.verdicts import Verdict as Scored
from fluidlean.episode.adapters.common import Kinds, Servers, grader, judge, repair_prompt, some_problems
from fluidlean.episode.results import describe
from fluidlean.grader.errors import InputError
from fluidlean.grader.verdict import Verdict
from fluidlean.scoring.datasets import folders


@task
def prove(
    dir: str | list[str],
    split: str = "pure_test",
    k: int | list[int] = 1,
    repairs: int = 0,
    servers: Servers = None,
    without: Kinds = (),
    since: str | None = None,
) -> Task:
    """pass@k for each `k`, from as many tries as the largest. A try has up to `repairs` more turns.

    `since` is an earlier dataset. Only the cards whose statement is not in it are tried.
    """
    ks = sorted({k} if isinstance(k, int) else set(map(int, k)))
    if min(ks, default=0) < 1 or repairs < 0:
        raise InputError("`k` must be at least 1, and `repairs` at least 0.")
    problems = some_problems(dir, split, without)
    if since:
        old = Path(since).expanduser()
        new = {task for each in folders(dir) for task in new_statements(old, Path(each).expanduser())}
        if not (problems := [each for each in problems if each.task in new]):
            raise InputError(f"No statement of {split} is new since {since}.")
    rows = {each.id if folders(dir)[1:] else each.task: structs.asdict(each) for each in problems}
    grader(dir, servers)  # What keeps it from starting is said before the model is paid for.
    return Task(
        dataset=[Sample(row.pop("prompt"), id=name, metadata=row) for name, row in rows.items()],
        solver=answer(dir, servers, repairs),
        scorer=lean(dir, servers),
        metrics=[solved(), stderr(), summary(ks)],
        epochs=Epochs(ks[-1], [pass_at(each) for each in ks]),
    )


async def _verdict(dir: str | list[str], servers: Servers, state: TaskState) -> Verdict:
    card = state.metadata
    return await to_thread.run_sync(
        judge, dir, servers, card["task"], state.output.completion, card["dataset"]
    )


@solver
def answer(dir: str | list[str], servers: Servers, repairs: int) -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state = await generate(state)
        for _ in range(repairs):
            verdict = await _verdict(dir, servers, state)
            if verdict["credited"]:
                break
            state.messages.append(ChatMessageUser(content=repair_prompt(verdict)))
            state = await generate(state)
        return state

    return solve


@metric(scores="unreduced")
def summary(ks: list[int]) -> Metric:
    """The figures of `fluidlean summary`, from every try."""

    def figures(scores: list[SampleScore]) -> dict[str, float]:
        verdicts = [
            Scored(str(each.sample_id), each.score.as_float(), [convert(each.score.metadata, CardVerdict)])
            for each in scores
        ]
        found = summarise(verdicts, ks)
        parts = {"": found} | {f"_without_{kinds}": part for kinds, part in found.without.items()}
        return {
            f"{name}@{k}{suffix}": math.nan if (value := values[k]) is None else value
            for suffix, part in parts.items()
            for name, values in (("pass", part.pass_at), ("stderr", part.stderr))
            for k in ks
        }

    return figures


@metric
def solved() -> Metric:
    """The mean over all cards, over those that say most of a model, and over each height."""

    def means(scores: list[SampleScore]) -> dict[str, float]:
        cards: list[tuple[dict[str, Any], float]] = [(s.sample_metadata, s.score.as_float()) for s in scores]
        groups = {
            "all": [value for _, value in cards],
            "not_easy": [value for card, value in cards if not card["easy"]],
            "not_repeated": [value for card, value in cards if not card["repeats_train"]],
            "neither": [value for card, value in cards if not (card["easy"] or card["repeats_train"])],
        }
        for card, value in sorted(cards, key=lambda each: each[0]["height"]):
            groups.setdefault(f"height_{card['height']}", []).append(value)
        return {name: sum(values) / len(values) if values else math.nan for name, values in groups.items()}

    return means


@scorer(metrics=[])
def lean(dir: str | list[str], servers: Servers) -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        # A Fault makes the sample an error, which has no score.
        verdict = await _verdict(dir, servers, state)
        return Score(value=verdict["completion"], explanation=describe(verdict), metadata=verdict["cards"][0])

    return score
