"""The stage that compiles each corpus's statements and definitions into its kit."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from fluidlean.core.build import Build, Written
from fluidlean.core.files import key_of, key_of_files, read_record, write_bytes, write_json
from fluidlean.core.pool import Step, WorkerPool
from fluidlean.core.store import Key, Store, key
from fluidlean.grader import tool
from fluidlean.grader.blueprint.corpus import Stub
from fluidlean.grader.kit import Kit
from fluidlean.grader.pristine import compiled_files
from fluidlean.grader.tool import Runtime
from fluidlean.grader.verdict import DECIDED_BY_LOAD
from fluidlean.protocols.blueprint import graph
from fluidlean.protocols.blueprint.environments import kit_folder
from fluidlean.protocols.blueprint.graph import Node, Problem
from fluidlean.protocols.blueprint.rows import LeftOut, Row
from fluidlean.protocols.blueprint.sources import Sources
from fluidlean.protocols.blueprint.statement import Statement, compile_row
from fluidlean.protocols.kit import prune, prune_compiled

HEADERS_AT_ONCE = 500
RECORD = "stubbed.json"


class Stubbed(Struct):
    """By module, those of a corpus that compile. `keys` cover all that each is made from."""

    nodes: dict[str, Node] = {}
    statements: dict[str, Statement] = {}
    keys: dict[str, str] = {}
    left_out: list[LeftOut] = []

    @classmethod
    def load(cls, kit: Kit) -> "Stubbed":
        return read_record(kit.root / RECORD, cls)


def uid_of(corpus: str, row: Row) -> str:
    return "c" + key_of(corpus, row.module, row.name)[:16]


def _nodes(runtime: Runtime, rows: Sequence[Row]) -> dict[str, Node]:
    """A header that does not parse has no imports. The error shows when its module is compiled."""
    texts = [
        text.encode(errors="replace").decode() for row in rows for text in (row.text, row.solution or "")
    ]
    found = [
        header.get("imports", [])
        for at in range(0, len(texts), HEADERS_AT_ONCE)
        for header in tool.run(runtime, "headers", {"sources": texts[at : at + HEADERS_AT_ONCE]})
    ]
    # Importing one's own card breaks no rule. Citing it does, and that is for the grader to say.
    return {
        row.module: Node(row.kind != "definition", own, [name for name in cited if name != row.module])
        for row, own, cited in zip(rows, found[::2], found[1::2], strict=True)
    }


def _ship(kit: Kit, row: Row, found: Statement, made_of: str) -> None:
    card = found.card
    about = (uid_of(kit.corpus, row), row.name, card.declares, card.signature, card.span) if card else ()
    stub = Stub(made_of, found.stub, row.description, *about)
    write_json(kit.root / "modules" / f"{row.module}.json", stub)


def write_scope(root: Path, shape: graph.Graph) -> None:
    """Heights and closures, which tasks show. Which cards a reference cites beyond that stays out."""
    write_json(root / "scope.json", {"below": shape.below, "heights": shape.heights})


def write_tasks(root: Path, graded: Mapping[str, str], **lists: Iterable[str]) -> None:
    """The uid of each graded card, by slug. `roots` and `citable` list slugs, and `withdrawn` lists uids."""
    write_json(root / "tasks.json", {"cards": graded} | {name: sorted(some) for name, some in lists.items()})


def _statement(kit: Kit, runtime: Runtime, row: Row, store: Store, entry: Key) -> Statement:
    if kept := store.get(entry, Statement):
        return kept
    found = compile_row(kit, runtime, row)
    if not found.refusal:
        store.put(entry, found, compiled_files(kit.root / "lib", row.module))
    elif found.refusal.reason not in DECIDED_BY_LOAD:
        store.put(entry, found)
    return found


def stub_corpus(kit: Kit, rows: Sequence[Row], sandbox: bool, threads: int) -> Stubbed:
    """Fills a kit that has only its settings. A module that fails costs only those that import it."""
    runtime, store, done = kit.runtime(sandbox), Store(kit.root / "store" / "statements"), Stubbed()
    by_module, nodes, entries = {row.module: row for row in rows}, _nodes(runtime, rows), {}
    problems = graph.circular(nodes)
    needs = {name: graph.in_corpus(node.imports) for name, node in nodes.items() if name not in problems}
    how = [sandbox, *(kit.settings[name] for name in ("environment", "limits", "axioms"))]

    def stub(name: str, _: int) -> None:
        if absent := [each for each in needs[name] if each not in done.nodes]:
            problems[name] = graph.missing("it", absent[0])
            return
        row = by_module[name]
        entries[name] = key(__name__, how, name, row.text, [done.keys[each] for each in needs[name]])
        found = _statement(kit, runtime, row, store, entries[name])
        if found.refusal:
            problems[name] = Problem(found.refusal.reason, found.refusal.detail)
            return
        # An upload may compile differently each time, and what imports it was checked against these files.
        files = key_of_files(compiled_files(kit.root / "lib", name))
        done.nodes[name], done.statements[name] = nodes[name], found
        done.keys[name] = key_of(entries[name], files)
        _ship(kit, row, found, done.keys[name])

    with WorkerPool(threads) as pool:
        pool.run({name: Step(after) for name, after in needs.items()}, stub)
    for name, why in sorted(problems.items()):
        done.left_out.append(LeftOut(kit.corpus, by_module[name].id, why.reason, f"{name}: {why.detail}"))
    store.evict(keep=set(entries.values()))
    prune([kit.root / "modules"], done.nodes)
    prune_compiled(kit.root / "lib", done.nodes)
    write_scope(kit.root, graph.build(done.nodes))
    write_bytes(kit.root / RECORD, msgspec.json.encode(done, order="sorted"))
    return done


def run(build: Build, threads: int) -> Written:
    paths, summary, provisional = [], {}, False
    for corpus, rows in Sources.load(build).rows.items():
        kit = Kit(kit_folder(build, corpus))
        done = stub_corpus(kit, rows, build.settings["grading"]["sandbox"], threads)
        summary[corpus] = {"compiled": len(done.nodes), "left_out": len(done.left_out)}
        provisional |= any(row.reason in DECIDED_BY_LOAD for row in done.left_out)
        paths += [kit.root / name for name in ("lib", "modules", "scope.json", RECORD)]
    return Written(paths, summary=summary, provisional=provisional)
