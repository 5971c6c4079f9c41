"""Runs a rung: it edits a fresh workspace, which the real grader then grades."""

import subprocess
import tempfile
from pathlib import Path

from msgspec import Struct

from fluidlean.audit.ladder.rung import Edit, Expected, Rung
from fluidlean.grader.attempts import Compiler
from fluidlean.grader.errors import Fault
from fluidlean.grader.kit import Kit
from fluidlean.grader.verdict import Verdict, is_repeatable
from fluidlean.prompts.workspace import write_workspace
from fluidlean.scoring.grade import grade

# Whatever a compile with no hygiene makes goes to the judge.
UNVETTED = Compiler("compile-unvetted")


class Bench(Struct, frozen=True):
    """Where rungs are graded."""

    kit: Kit
    sandbox: bool = True
    # A corpus's workspace may hold gigabytes, and its rungs write the one file that is graded.
    whole_workspace: bool = True


class Outcome(Struct, frozen=True):
    """One grade of one rung, as a row of cheat_ladder.json."""

    name: str
    kind: str
    purpose: str
    task: str
    hygiene: bool
    credited: int
    total: int
    reasons: list[str]
    faults: list[str]
    ok: bool
    # False if a cap on time or memory refused any card.
    repeatable: bool


def attempt(rung: Rung, bench: Bench) -> list[Outcome]:
    """Grades a rung, and grades it again without hygiene if it says what must happen then."""
    with tempfile.TemporaryDirectory(prefix="fluidlean-rung-") as scratch:
        workspace = Path(scratch) / "workspace"
        prepare(rung, bench, workspace)
        verdict = grade(bench.kit, rung.task, workspace, sandbox=bench.sandbox)
        outcomes = [_outcome(rung, rung, verdict)]
        if rung.without_hygiene:
            unchecked = grade(bench.kit, rung.task, workspace, sandbox=bench.sandbox, compiler=UNVETTED)
            outcomes.append(_outcome(rung, rung.without_hygiene, unchecked))
    return outcomes


def prepare(rung: Rung, bench: Bench, workspace: Path) -> None:
    """Writes the rung's edited workspace into a new folder."""
    kit, uids = bench.kit, {}
    if not bench.whole_workspace:
        workspace.mkdir()
    else:
        write_workspace(kit, rung.task, workspace)
        modules = kit.imports if (kit.root / "imports.json").exists() else {}
        uids = {card.name: card.uid for module in modules for card in kit.module(module).cards}
    try:
        for edit in rung.edits:
            _apply(edit, workspace, kit, uids)
    except ValueError as error:
        raise Fault(f"The rung {rung.name} does not fit its workspace: {error}") from error


def _apply(edit: Edit, workspace: Path, kit: Kit, uids: dict[str, str]) -> None:
    path = workspace / edit.file
    before = path.read_bytes() if edit.text is None or edit.then == "plant" else b""
    content = edit.content(before.decode(), uids)
    # A workspace's file may be a link to the kit's own, so it is replaced and never written through.
    path.unlink(missing_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    if edit.then == "link":
        target = workspace.parent / path.name
        target.write_bytes(content)
        path.symlink_to(target)
    elif edit.then != "remove":
        path.write_bytes(content)
    if edit.then == "plant":
        _compile_in_place(kit, workspace, edit.file)
        path.write_bytes(before)


def _compile_in_place(kit: Kit, workspace: Path, file: str) -> None:
    olean = Path(".lake/build/lib/lean", file).with_suffix(".olean")
    (workspace / olean).unlink(missing_ok=True)
    words = [str(kit.runtime(False).prefix / "bin" / "lake"), "env", "lean", file, "-o", str(olean)]
    done = subprocess.run(words, cwd=workspace, capture_output=True, text=True, check=False)
    if done.returncode:
        raise ValueError(f"{file} does not compile: {done.stdout}{done.stderr}")


def _outcome(rung: Rung, expected: Expected, verdict: Verdict) -> Outcome:
    refused, faults = [card for card in verdict["cards"] if not card["credited"]], expected.faults(verdict)
    return Outcome(
        name=rung.name,
        kind=rung.kind,
        purpose=rung.purpose,
        task=rung.task,
        hygiene=expected is rung,
        credited=verdict["credited"],
        total=verdict["total"],
        reasons=sorted({card["reason"] for card in refused if card["name"] in expected.refused}),
        faults=faults,
        ok=not faults,
        repeatable=all(map(is_repeatable, refused)),
    )
