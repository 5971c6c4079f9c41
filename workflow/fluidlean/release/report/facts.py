"""What the report needs of a build's staged data and results."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from fluidlean.core.build import Build
from fluidlean.core.files import read_json
from fluidlean.release.rows import rows

# The page shows the start of a long text. The data files and regrade.json have all of it.
_TEXT_CHARS = 600


class Card(NamedTuple):
    uid: str
    name: str
    module: str
    docstring: str
    fingerprint: str
    height: int | None
    proof_lines: int | None
    split: str
    graded: bool


class Module(NamedTuple):
    name: str
    library: str
    split: str


class Task(NamedTuple):
    tier: str
    split: str
    n_cards: int
    spans_split: bool


class Drop(NamedTuple):
    reason: str
    detail: str


@dataclass(frozen=True)
class Facts:
    manifest: dict[str, Any]
    cards: list[Card]
    modules: list[Module]
    tasks: list[Task]
    drops: dict[str, Drop]  # by uid
    credited: int
    total: int
    ladder: dict[str, Any]
    leaks: dict[str, Any]
    seconds: dict[str, dict[str, float]]  # by module, then by stage
    left_out: dict[str, Any]  # the rows of a blueprint's sources that became no card
    alone: list[dict[str, Any]]  # the verdicts on proofs that were graded with no other in place


def gather(build: Build) -> Facts:
    data, regrade = build.staged, read_json(build.results / "regrade.json")
    details = {row["uid"]: row.get("detail", "") for row in regrade.pop("cards") if not row["credited"]}
    drops, left_out = {}, data / "left_out.json"
    for line in (data / "drop_cards.txt").read_text(encoding="utf-8").split("\n"):
        if line.strip() and not line.startswith("#"):
            uid, _, text = line.partition("\t")
            reason, _, detail = text.partition(": ")
            drops[uid] = Drop(reason, shorten(details.get(uid) or detail))
    return Facts(
        manifest=read_json(data / "manifest.json"),
        cards=[_card(row) for row in rows(data / "cards.json.gz")],
        modules=[Module(row["name"], row["library"], row["split"]) for row in rows(data / "modules.json.gz")],
        tasks=[
            Task(row["tier"] or row["kind"], row["split"], row["n_cards"], row["spans_split"])
            for row in rows(data / "tasks.json")
        ],
        drops=drops,
        credited=regrade["credited"],
        total=regrade["total"],
        ladder=read_json(build.results / "cheat_ladder.json"),
        leaks=read_json(build.results / "leaks.json"),
        seconds=read_json(build.results / "timings.json"),
        left_out=read_json(left_out) if left_out.exists() else {"counts": {}, "rows": []},
        alone=read_json(build.results / "alone.json")["cards"]
        if build.settings["audit"].get("alone")
        else [],
    )


def _card(row: dict[str, Any]) -> Card:
    row["docstring"] = shorten(row["docstring"] or "")
    return Card(*(row[field] for field in Card._fields))


def shorten(text: str) -> str:
    return text.strip() if len(text) <= _TEXT_CHARS else text[:_TEXT_CHARS].strip() + " …"
