"""Sends a module's original proofs through the grader that ships, and keeps their citations."""

import time
from pathlib import Path
from typing import Any

from fluidlean.core.build import Build
from fluidlean.core.files import read_json, reusable, write_json
from fluidlean.grader.kit import Kit
from fluidlean.grader.module import grade_module
from fluidlean.grader.verdict import ModuleVerdict
from fluidlean.protocols.modules import records
from fluidlean.protocols.modules.records import Record
from fluidlean.scoring.grade import verdict_key


def path(build: Build, module: str) -> Path:
    return build.work / "grades" / f"{module}.json"


def read(build: Build, module: str) -> tuple[ModuleVerdict, float]:
    """The verdict on a module's original proofs, and the seconds that it took."""
    stored = read_json(path(build, module))
    return ModuleVerdict.from_json(stored["verdict"]), stored["seconds"]


def key(build: Build, kit: Kit, record: Record, proofs: Any) -> str:
    return verdict_key(kit, record.pristine.key, proofs, build.settings["grading"]["sandbox"])


def is_fresh(build: Build, kit: Kit, record: Record) -> bool:
    stored = reusable(path(build, record.pristine.name), key(build, kit, record, record.proofs))
    return bool(stored and stored["verdict"]["repeatable"])


def regrade(build: Build, kit: Kit, module: str, threads: int) -> None:
    record = records.read(build, module)
    if is_fresh(build, kit, record):
        return
    started = time.monotonic()
    verdict = grade_module(
        kit,
        record.pristine,
        record.pristine.with_proofs(record.proofs),
        sandbox=build.settings["grading"]["sandbox"],
        threads=threads,
        cite={card["uid"]: card["name"] for card in record.cards},
    )
    stored = {"verdict": vars(verdict), "seconds": time.monotonic() - started}
    write_json(path(build, module), {"key": key(build, kit, record, record.proofs), **stored})
    print(
        f"re-graded {module}: {len(record.proofs) - len(verdict.refusals)}/{len(record.proofs)}", flush=True
    )
