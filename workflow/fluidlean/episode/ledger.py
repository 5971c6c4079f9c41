"""The reward rules. They know nothing of where the grader runs, so every kind of episode shares them."""

import logging
import threading
from collections.abc import Callable

from msgspec.structs import replace

from fluidlean.episode.results import Progress, Result, describe
from fluidlean.grader.errors import Fault, InputError
from fluidlean.grader.verdict import Verdict

MAX_SUBMITS = 10

Grading = Callable[[], Verdict]

_FAULT = "The grader failed, through no fault of the proofs. Nothing was paid and no submit was used"
_NOT_BANKED = "The new credit is not banked: a check never takes the last submit. Call submit for that."
_OVER = Result(0.0, True, "The episode is over, so nothing was graded.")


class Ledger:
    """Pays each submit the change in completion, so that the rewards sum to the last completion."""

    def __init__(self, total: int) -> None:
        if not total:
            raise InputError("The task has no graded card, so it can pay no reward.")
        self._total = total
        self._banked: frozenset[str] = frozenset()
        self._submits = 0
        self._finished = False
        self._lock = threading.RLock()

    def check(self, advise: Grading, grade: Grading) -> Result:
        """Runs `advise`, which may be the agent's own word. Only `grade` is ever paid."""
        with self._lock:
            if self._finished:
                return _OVER
            verdict = _attempt(advise)
            if isinstance(verdict, Result):
                return verdict
            message = f"Check: {describe(verdict)}"
            if _credited(verdict) <= self._banked:
                return Result(0.0, False, message, verdict)
            if self._submits == MAX_SUBMITS - 1:
                return Result(0.0, False, f"{message}\n{_NOT_BANKED}", verdict)
            paid = self._submit(grade, shown=verdict)
            return replace(paid, message=f"{message}\n{paid.message}", verdict=paid.verdict or verdict)

    def submit(self, grade: Grading) -> Result:
        with self._lock:
            return _OVER if self._finished else self._submit(grade, shown=None)

    def finish(self) -> Result:
        with self._lock:
            self._finished = True
            return Result(0.0, True, self.progress().message)

    def progress(self) -> Progress:
        with self._lock:
            credited, total, submits = len(self._banked), self._total, self._submits
            return Progress(credited, total, credited / total, submits, MAX_SUBMITS - submits, self._finished)

    def _submit(self, grade: Grading, shown: Verdict | None) -> Result:
        verdict = _attempt(grade)
        if isinstance(verdict, Result):
            return verdict
        if verdict["total"] != self._total:
            cause = f"the grader counts {verdict['total']} cards and the task {self._total}"
            return Result(0.0, False, f"{_FAULT}: {cause}, so they are from two builds.", fault=True)
        credited = _credited(verdict)
        reward = (len(credited) - len(self._banked)) / self._total
        self._banked = credited
        self._submits += 1
        self._finished = len(credited) == self._total or self._submits == MAX_SUBMITS
        repeats = shown is not None and shown["cards"] == verdict["cards"]
        outcome = "Submitted, with the same verdict." if repeats else f"Submit: {describe(verdict)}"
        message = f"{outcome}\nReward {reward:+.4g}. {self.progress().message}"
        return Result(reward, self._finished, message, verdict, submitted=True)


def _credited(verdict: Verdict) -> frozenset[str]:
    return frozenset(card["uid"] for card in verdict["cards"] if card["credited"])


def _attempt(grade: Grading) -> Verdict | Result:
    """The verdict, or the result for a fault of ours. The caller's own mistakes are raised."""
    try:
        return grade()
    except InputError:
        raise
    except Exception as error:
        expected = isinstance(error, Fault | OSError)
        cause = str(error) if expected else repr(error)
        logging.getLogger(__name__).warning("The grader failed: %s", cause, exc_info=not expected)
        return Result(0.0, False, f"{_FAULT}: {cause}", fault=True)
