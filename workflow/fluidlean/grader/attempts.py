"""Runs the compiler and the judge again past each runaway, a bounded number of times."""

from dataclasses import dataclass, replace
from typing import TypeVar

from fluidlean.core.records import decode
from fluidlean.grader import tool
from fluidlean.grader.records import (
    CompileRequest,
    Failure,
    HeaderReport,
    HeaderRequest,
    ImportRule,
    JudgeRequest,
    Report,
    SolutionRequest,
)
from fluidlean.grader.tool import Limits, Runaway, Runtime, Scene
from fluidlean.grader.verdict import FileRefused, Reason, Refusal

T = TypeVar("T")
# Commands that may run ahead for each thread. A failure wastes at most that many.
LOOKAHEAD = 4
# The share of `module_seconds` in which proofs are started. The rest is for putting placeholders back.
PATIENCE = 0.75


@dataclass(frozen=True)
class Compiler:
    """The tool's command that compiles. `heartbeats` replaces the budget of the submission's commands."""

    command: str = "compile"
    threads: int = 1
    heartbeats: int | None = None


@dataclass(frozen=True)
class Compiled:
    """The submission's own word. `stopped` says why each command that ran away did, by its place."""

    scene: Scene
    report: Report
    export: bytes
    stopped: dict[int, Reason]

    def cause(self, failure: Failure) -> Refusal:
        first = failure.messages[0]
        return Refusal(self.stopped.get(failure.pos, failure.reason), f"line {first.line}: {first.text}")

    @property
    def repeatable(self) -> bool:
        return all(self.cause(failure).repeatable for failure in self.report.failures)

    def violations(self) -> list[Failure]:
        return [failure for failure in self.report.failures if failure.reason != "proof_error"]


def read_header(
    runtime: Runtime, limits: Limits, source: str, rule: ImportRule | None = None
) -> HeaderReport:
    """In a process that runs nothing. Raises FileRefused unless the header is lawful."""
    try:
        report = decode(
            HeaderReport, tool.call(Scene(runtime), "header", HeaderRequest(source, rule), limits)[0]
        )
    except Runaway as runaway:
        raise FileRefused("imports", f"reading the header {runaway.detail}") from None
    if report.problem:
        raise FileRefused("imports", report.problem)
    return report


def compile_submission(
    scene: Scene, limits: Limits, source: str, compiler: Compiler, olean: str | None = None
) -> Compiled:
    runaways: list[Runaway] = []
    threads, patience = compiler.threads, int(limits.module_seconds * PATIENCE * 1000)
    # Twice the limit: giving up spares the submission's own text, but it may have made the stub's slow.
    while len(runaways) <= 2 * limits.runaways:
        places = [runaway.at for runaway in runaways]
        give_up = places[limits.runaways - 1] if len(places) >= limits.runaways else None
        window = threads * LOOKAHEAD if threads > 1 else 1
        request = CompileRequest(
            source, scene.upto, window, places, give_up, patience, compiler.heartbeats, olean
        )
        try:
            result, export = tool.call(scene, compiler.command, request, limits, threads)
        except Runaway as runaway:
            if runaway.step in ("module", "write"):
                raise FileRefused(runaway.reason, f"the file {runaway.detail}") from None
            if threads > 1:
                threads = 1  # Only with one command at a time is it known which is to blame.
            elif runaway.step == "parse":
                line = source.encode().count(b"\n", 0, runaway.at) + 1
                raise FileRefused("too_deep", f"line {line}: parsing {runaway.detail}") from None
            else:
                runaways.append(runaway)
            continue
        report = decode(Report, result)
        untried = Refusal("timeout", "it was not tried, because the commands above used up the file's time")
        if give_up is not None:
            detail = f"it was not tried, because {limits.runaways} commands above it ran away"
            untried = Refusal(runaways[-1].reason, detail)
        stopped = {runaway.at: Refusal(runaway.reason, f"it {runaway.detail}") for runaway in runaways}
        reasons = {}
        for failure in (each for each in report.failures if not each.messages[0].text):
            reasons[failure.pos], text = stopped.get(failure.pos, untried)
            failure.messages[0] = replace(failure.messages[0], text=text)
        return Compiled(scene, report, export, reasons)
    raise FileRefused(
        runaways[-1].reason, f"{len(runaways)} commands ran away; the last {runaways[-1].detail}"
    )


def judge_submission(
    scene: Scene, limits: Limits, request: JudgeRequest | SolutionRequest, export: bytes, kind: type[T]
) -> tuple[T, dict[str, Refusal]]:
    """The judge's facts, and why the kernel ran away on each constant that it did, by its name."""
    command = "judge" if isinstance(request, JudgeRequest) else "blueprint-judge"
    stopped: dict[str, Refusal] = {}
    while True:
        try:
            result, _ = tool.call(
                scene, command, replace(request, runaways=list(stopped)), limits, data=export
            )
            return decode(kind, result), stopped
        except Runaway as runaway:
            if runaway.step != "check" or len(stopped) >= limits.runaways:
                raise FileRefused(runaway.reason, f"checking the file {runaway.detail}") from None
            stopped[runaway.at] = Refusal(
                runaway.reason, f"the kernel's check of `{runaway.at}` {runaway.detail}"
            )
