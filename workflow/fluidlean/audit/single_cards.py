"""The stage that finds the cards whose original proofs earn no credit as single-card tasks."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from fluidlean.core.build import Build, Written
from fluidlean.core.files import key_of, write_json
from fluidlean.core.pool import WorkerPool
from fluidlean.grader.verdict import is_repeatable
from fluidlean.protocols import Reference, audit_of
from fluidlean.protocols.single_cards import path


def sample(references: Iterable[Reference], size: int | None) -> list[Reference]:
    """Every module gives one card before any gives two, each in the order of its hash."""
    turns, ranked = Counter[str](), []
    for each in sorted(references, key=lambda each: key_of("alone", each.uid)):
        turns[each.module] += 1
        ranked.append((turns[each.module], each))
    return [each for _, each in sorted(ranked, key=lambda pair: pair[0])[:size]]


def tried(references: Collection[Reference], size: int | None, cores: int) -> list[Mapping[str, object]]:
    """The verdicts on all cards that can differ, and on `size` others. If one of those fails, on all."""
    rows: dict[str, Mapping[str, object]] = {}

    def grade(cards: Iterable[Reference]) -> None:
        with WorkerPool(cores) as pool:
            started = {
                each.uid: pool.submit(each.grade, each.module) for each in cards if each.uid not in rows
            }
            rows.update({uid: future.result() for uid, future in started.items()})

    drawn = sample((each for each in references if not each.can_differ), size)
    grade([*drawn, *(each for each in references if each.can_differ)])
    if any(not rows[each.uid]["credited"] and is_repeatable(rows[each.uid]) for each in drawn):
        print("A card of the sample earns no credit as a single card, so every card is tried.", flush=True)
        grade(references)
    return [rows[each.uid] for each in references if each.uid in rows]


def run(build: Build, threads: int) -> Written:
    size = build.settings["audit"]["alone"]
    rows = tried(list(audit_of(build).references(build)), None if size == "all" else size, threads)
    credited = sum(bool(row["credited"]) for row in rows)
    write_json(path(build), {"credited": credited, "total": len(rows), "cards": rows})
    return Written(provisional=not all(map(is_repeatable, rows)))
