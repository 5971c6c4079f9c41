"""What every grader of rows offers, whether it runs here or on other machines."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self, overload

from fluidlean.grader.errors import InputError
from fluidlean.grader.verdict import Verdict

Row = Mapping[str, Any]

# A row that was scored before must not keep an old score beside an error, or the reverse.
NOT_KEPT = {"answer", "workspace", "error", "credited", "total", "completion", "errors", "cards"}
NOT_KEPT |= {"toolchain", "sandboxed", "confinement", "graded_modules", "dataset_hash"}


def kept_of(row: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a row that its verdict repeats."""
    return {key: value for key, value in row.items() if key not in NOT_KEPT}


def task_rows(task_ids: Iterable[str | Row]) -> list[Row]:
    rows = [{"task": each} if isinstance(each, str) else each for each in task_ids]
    if isinstance(task_ids, str | Mapping) or not all(isinstance(row, Mapping) for row in rows):
        raise InputError("`prepare` takes a list of task ids.")
    return rows


class Scorer(ABC):
    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _stream(self, rows: Iterator[Row]) -> Iterator[Verdict]: ...

    def _score_all(self, rows: Sequence[Row]) -> list[Verdict]:
        return list(self._stream(iter(rows)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @overload
    def score(self, rows: Sequence[Row]) -> list[Verdict]: ...  # type: ignore[overload-overlap]
    @overload
    def score(self, rows: Iterable[Row]) -> Iterator[Verdict]: ...
    def score(self, rows: Iterable[Row]) -> Iterable[Verdict]:
        """A verdict for each row, in order, with its other keys: a list for a sequence, else an iterator.

        A bad row, or a fault of ours, gets `error` and no score.
        """
        if isinstance(rows, Mapping | str | bytes):
            raise InputError("`score` takes many rows. For one, pass a list of one.")
        return self._score_all(rows) if isinstance(rows, Sequence) else self._stream(iter(rows))
