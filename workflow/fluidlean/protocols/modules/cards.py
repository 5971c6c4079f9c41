"""What the stubs and the audit found out about each card: its citations, and whether it is graded."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fluidlean.core.build import Build
from fluidlean.core.errors import InputError
from fluidlean.core.files import read_json
from fluidlean.grader.verdict import ModuleVerdict, Refusal, card_row
from fluidlean.protocols.graph import Meanings
from fluidlean.protocols.modules import records, regrade, split
from fluidlean.protocols.modules.project import Project
from fluidlean.protocols.modules.records import Record


@dataclass
class Survey:
    """The small facts about every card. Their texts stay on disk, in the records."""

    # By module, the uids in the order of the file.
    cards: dict[str, list[str]] = field(default_factory=dict)
    cites: dict[str, list[str]] = field(default_factory=dict)
    meanings: Meanings = field(default_factory=Meanings)
    # By uid, why a card is not graded.
    drops: dict[str, str] = field(default_factory=dict)
    # The re-grade's verdict on each stubbed card.
    verdicts: list[dict[str, Any]] = field(default_factory=list)
    # The cards whose proofs failed, so that what they cite is unknown.
    failed: set[str] = field(default_factory=set)
    timings: dict[str, dict[str, float]] = field(default_factory=dict)

    def graded(self) -> dict[str, list[str]]:
        return {module: [uid for uid in uids if uid not in self.drops] for module, uids in self.cards.items()}


def _cites(
    record: Record, verdict: ModuleVerdict, uids: Mapping[tuple[str, str], str]
) -> dict[str, list[str]]:
    """The cards of one command, which is a `mutual` block, do not count each other."""
    command = {card["uid"]: card["command"] for card in record.cards}
    found = {uid: {uids.get((home, name)) for home, name in verdict.cites.get(uid, [])} for uid in command}
    return {
        uid: sorted(each for each in found[uid] if each and command.get(each) != command[uid])
        for uid in command
    }


def _duplicates(build: Build, modules: list[str]) -> dict[str, str]:
    """A twin's card repeats one of its family's, by its fingerprint or by its signature as written."""
    families: dict[str, list[str]] = {}
    for module in sorted(modules, key=lambda name: (len(name), name)):
        families.setdefault(split.family(module, build.settings["split"]["variant_suffixes"]), []).append(
            module
        )
    found = {}
    for members in (members for members in families.values() if len(members) > 1):
        earlier: dict[str, str] = {}
        for module in members:
            record = records.read(build, module)
            prints = {constant["name"]: constant["fingerprint"] for constant in record.constants}
            own = {}
            for card in record.cards:
                for likeness in (prints[card["name"]], " ".join(card["signature"].split())):
                    own[likeness] = card["uid"]
                    if likeness in earlier:
                        found[card["uid"]] = f"duplicate: it repeats {earlier[likeness]}"
            earlier = own | earlier
    return found


def survey(build: Build, project: Project) -> Survey:
    found = Survey()
    uids: dict[tuple[str, str], str] = {}
    slow = build.settings["exclude"]["slow_seconds"]
    not_alone = {
        row["uid"]: Refusal(row["reason"], f"with the other cards as placeholders, {row['detail']}")
        for row in read_json(build.results / "alone.json")["cards"]
        if not row["credited"]
    }
    for name, module in project.modules.items():
        record = records.read(build, name)
        found.meanings.add(name, record.constants)
        found.cards[name] = [card["uid"] for card in record.cards]
        uids |= {(name, card["name"]): card["uid"] for card in record.cards}
        verdict, seconds = regrade.read(build, name) if module.listed else (ModuleVerdict({}), 0.0)
        found.timings[name] = {"stub": record.seconds, "regrade": seconds}
        found.cites |= _cites(record, verdict, uids)
        found.failed.update(verdict.refusals)
        for card in record.cards:
            uid = card["uid"]
            if card["given"]:
                found.drops[uid] = f"given: {card['given']}"
                continue
            refusal = verdict.refusals.get(uid) or not_alone.get(uid)
            found.verdicts.append(card_row(uid, card["name"], name, refusal))
            if refusal:
                # Lean's message may quote the proof, so it stays in build/results.
                how = "" if uid in verdict.refusals else " alone"
                found.drops[uid] = (
                    f"{refusal.reason}: the original proof of {card['name']} earns no credit{how}"
                )
            elif slow and record.seconds > slow:
                found.drops[uid] = f"slow: its stub takes more than {slow:g} s to compile"
    if unknown := sorted(set(build.settings["given"]) - {name for _, name in uids}):
        raise InputError(f"given: there is no card {unknown[0]}.")
    if build.settings["exclude"]["duplicates"]:
        found.drops = _duplicates(build, list(project.modules)) | found.drops
    return found
