"""The stage that grades original proofs one at a time, with every other card left as a placeholder."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from fluidlean.core.build import Build
from fluidlean.core.files import key_of, reusable, write_json
from fluidlean.grader.kit import Kit
from fluidlean.grader.module import grade_module
from fluidlean.grader.verdict import card_row
from fluidlean.protocols.modules import records, regrade


def sample(cards: Mapping[str, Iterable[str]], size: int | None) -> list[tuple[str, str]]:
    """The uid and module of `size` cards. Every module gives one before any gives two, each in hash order."""
    ranked = [
        (turn, draw, uid, module)
        for module, uids in cards.items()
        for turn, (draw, uid) in enumerate(sorted((key_of("alone", uid), uid) for uid in uids))
    ]
    return [(uid, module) for _, _, uid, module in sorted(ranked)[:size]]


def _grade(build: Build, kit: Kit, uid: str, module: str) -> Any:
    record = records.read(build, module)
    card = next(card for card in record.pristine.cards if card.uid == uid)
    proofs = {uid: record.proofs[uid]}
    path, key = build.work / "alone" / f"{uid}.json", regrade.key(build, kit, record, proofs)
    if stored := reusable(path, key):
        return stored["row"]
    source = record.pristine.with_proofs(proofs)
    verdict = grade_module(kit, record.pristine, source, sandbox=build.settings["grading"]["sandbox"])
    row = card_row(uid, card.name, module, verdict.refusals.get(uid))
    if verdict.repeatable:
        write_json(path, {"key": key, "row": row})
    return row


def run(build: Build, threads: str) -> None:
    kit, size = Kit(build.kit), build.settings["audit"]["alone"]
    cards = {module: list(records.read(build, module).proofs) for module in records.modules(build) if size}
    chosen = sample(cards, None if size == "all" else size)
    with ThreadPoolExecutor(int(threads)) as pool:
        rows = list(pool.map(lambda card: _grade(build, kit, *card), chosen))
    counts = {"credited": sum(row["credited"] for row in rows), "total": len(rows)}
    write_json(build.results / "alone.json", counts | {"cards": rows})
