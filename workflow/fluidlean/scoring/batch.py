"""`fluidlean.Grader`: many answers in, their verdicts out."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from fluidlean.core.errors import FluidLeanError
from fluidlean.grader.kit import Kit
from fluidlean.scoring.grade import grade, grade_proof


class Grader:
    def __init__(self, dir: Path | str, cores: int | None = None, *, sandbox: bool = True) -> None:
        self._kit, self._sandbox = Kit.open(dir), sandbox

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the Lean processes."""

    def score(self, rows: Iterable[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
        for row in rows:
            rest = {key: value for key, value in row.items() if key not in ("answer", "workspace")}
            try:
                if "workspace" in row:
                    yield rest | grade(self._kit, row["task"], Path(row["workspace"]), sandbox=self._sandbox)
                else:
                    yield rest | grade_proof(self._kit, row["task"], row["answer"], sandbox=self._sandbox)
            except FluidLeanError as error:
                yield rest | {"error": str(error)}
