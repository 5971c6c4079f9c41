"""The stage that tries stock tactics on the cards, to tell the easy ones from the rest."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from textwrap import indent
from typing import Any

from msgspec import Struct

from fluidlean.core.build import Build
from fluidlean.core.files import key_of, read_record, write_json
from fluidlean.core.pool import WorkerPool
from fluidlean.core.store import Key, key
from fluidlean.grader import bundles
from fluidlean.grader.kit import Kit
from fluidlean.grader.tasks import CARD_TASK
from fluidlean.grader.verdict import is_repeatable
from fluidlean.scoring.grade import grade_proof

TARGETS = "graded.json"


class Attempt(Struct, frozen=True):
    # None if a cap on time or memory ended it.
    solved: bool | None
    seconds: float


# By uid, then by tactic.
Attempts = dict[str, dict[str, Attempt]]


class Results(Struct, frozen=True):
    """build/results/baseline.json."""

    cards: Attempts


def tables_folder(build: Build) -> Path:
    """The next data/, before the baseline."""
    return build.work / "tasks"


def write_targets(build: Build, graded: Iterable[tuple[str, str]], keys: Mapping[str, str]) -> None:
    """`graded` has each graded card's module and uid. A module's key covers all that its verdicts rest on."""
    write_json(tables_folder(build) / TARGETS, {uid: (module, keys[module]) for module, uid in graded})


def _targets(build: Build) -> dict[str, tuple[str, Key]]:
    """By uid, the module of each graded card and the store's key for the attempts on it."""
    how = build.settings["grading"], build.settings["baseline"]["heartbeats"]
    targets = read_record(tables_folder(build) / TARGETS, dict[str, tuple[str, str]])
    return {uid: (module, key(__name__, how, stubs, uid)) for uid, (module, stubs) in targets.items()}


def shards(settings: Mapping[str, Any]) -> int:
    config = settings["baseline"]
    return int(config["shards"] if config["cards"] == "all" else min(config["shards"], config["cards"]))


def sample(uids: Iterable[str], size: int | str) -> set[str]:
    """By hash, so a larger sample holds a smaller one, and a new card displaces at most one other."""
    return set(sorted(uids, key=partial(key_of, "baseline"))[: None if size == "all" else int(size)])


def _shard_path(build: Build, shard: int) -> Path:
    return build.work / "baseline" / f"shard-{shard}.json"


def _attempt(build: Build, kit: Kit, uid: str, tactic: str) -> Attempt:
    started = time.monotonic()
    [card] = grade_proof(
        kit,
        CARD_TASK + uid,
        f":= by\n{indent(tactic, '  ')}",
        sandbox=build.settings["grading"]["sandbox"],
        heartbeats=build.settings["baseline"]["heartbeats"],
    )["cards"]
    return Attempt(card["credited"] if is_repeatable(card) else None, round(time.monotonic() - started, 3))


def run(build: Build, shard: int, threads: int) -> None:
    """A module's cards are in one shard and go to one thread, whose grader then loads their imports once."""
    kit, store, config = Kit(build.kit), build.store("baseline"), build.settings["baseline"]
    bundles.attach(kit, build.cache, threads)
    targets = _targets(build)
    chosen = sample(targets, config["cards"])
    modules = Counter(module for uid, (module, _) in targets.items() if uid in chosen)
    mine = dict(modules.most_common()[shard :: shards(build.settings)])

    def complete(uid: str) -> dict[str, Attempt]:
        """Makes the attempts that the store lacks."""
        module, entry = targets[uid]
        found = store.get(entry, dict[str, Attempt]) or {}
        if due := [tactic for tactic in config["tactics"] if tactic not in found]:
            found |= {tactic: _attempt(build, kit, uid, tactic) for tactic in due}
            store.put(entry, {tactic: each for tactic, each in found.items() if each.solved is not None})
            print(f"tried {module}: {len(due)} attempts\n", end="", flush=True)
        return {tactic: found[tactic] for tactic in config["tactics"]}

    with WorkerPool(threads) as pool:
        due = ((uid, module) for uid, (module, _) in targets.items() if uid in chosen and module in mine)
        jobs = {uid: pool.submit(partial(complete, uid), module) for uid, module in due}
        write_json(_shard_path(build, shard), Results({uid: jobs[uid].result() for uid in sorted(jobs)}))


def conclude(build: Build) -> dict[str, list[str]]:
    """Writes baseline.json, and returns the tactics that solve each card on which all reached a verdict."""
    found: Attempts = {}
    for shard in range(shards(build.settings)):
        found |= read_record(_shard_path(build, shard), Results).cards
    write_json(build.results / "baseline.json", Results(found))
    build.store("baseline").evict(keep={entry for _, entry in _targets(build).values()})
    return {
        uid: [tactic for tactic, attempt in attempts.items() if attempt.solved]
        for uid, attempts in found.items()
        if all(attempt.solved is not None for attempt in attempts.values())
    }
