"""The stage that sends each reference, as it was written, through the grader that ships."""

import time
from pathlib import Path

from fluidlean.core.build import Build, Written
from fluidlean.core.files import read_json, reusable, write_json
from fluidlean.core.records import decode, encode
from fluidlean.grader.blueprint.cards import answer_reader, decide
from fluidlean.grader.blueprint.examine import Findings
from fluidlean.grader.kit import Kit
from fluidlean.protocols import pool
from fluidlean.protocols.blueprint import graph
from fluidlean.protocols.blueprint.environments import kit_folder
from fluidlean.protocols.blueprint.rows import Row
from fluidlean.protocols.blueprint.sources import Sources, folder
from fluidlean.protocols.blueprint.stubs import Stubbed
from fluidlean.protocols.tally import Tally
from fluidlean.scoring.grade import verdict_key


def _path(build: Build, corpus: str, row: Row) -> Path:
    return folder(build) / "grades" / corpus / f"{row.slug}.json"


def read(build: Build, corpus: str, row: Row) -> tuple[Findings, float]:
    """What the grader made of a reference, and the seconds that it took."""
    stored = read_json(_path(build, corpus, row))
    return decode(Findings, stored["findings"]), stored["seconds"]


def is_due(row: Row, shape: graph.Graph) -> bool:
    """Whether the row is a card with a reference that could count."""
    return row.module in shape.heights and row.solution is not None and row.module not in shape.unsound


def examine(build: Build, kit: Kit, row: Row, salt: str) -> Findings:
    """Grades a reference as the answer to its own card."""
    reader = answer_reader(kit, row.slug, (row.solution or "").encode(errors="surrogateescape"))
    sandbox = build.settings["grading"]["sandbox"]
    found, _ = decide(kit, kit.blueprint.single(row.slug), [row.slug], reader, salt=salt, sandbox=sandbox)
    return found[row.slug]


def _regrade(build: Build, kit: Kit, row: Row, node: graph.Node) -> None:
    path = _path(build, kit.corpus, row)
    # Heights are no part of the key: whatever a reference imports is lower than its card.
    stubs = [kit.blueprint.stub(name).key for name in (row.module, *graph.in_corpus(node.solution_imports))]
    key = verdict_key(kit, build.settings["grading"]["sandbox"], stubs, row.name, row.solution)
    stored = reusable(path, key)
    if stored and decode(Findings, stored["findings"]).repeatable:
        return
    started = time.monotonic()
    found = examine(build, kit, row, key)
    write_json(path, {"key": key, "findings": encode(found), "seconds": time.monotonic() - started})
    print(f"re-graded {kit.corpus}/{row.slug}: {found.refusal or 'credited'}", flush=True)


def run(build: Build, shard: int, threads: int) -> Written:
    due = []
    for corpus, rows in Sources.load(build).rows.items():
        kit, nodes = Kit(kit_folder(build, corpus)), Stubbed.load(build, corpus).nodes
        shape = graph.build(nodes)
        due += [(kit, row, nodes[row.module]) for row in rows if is_due(row, shape)]
    mine = due[shard :: build.settings["blueprint"]["shards"]]
    tally = Tally(build.root, f"regrade-{shard}", ["regrade"] * len(mine))

    def work(index: int, _: int) -> None:
        _regrade(build, *mine[index])
        tally.add("regrade")

    pool.run(dict.fromkeys(range(len(mine)), pool.Step()), work, threads)
    return Written([_path(build, kit.corpus, row) for kit, row, _ in mine])
