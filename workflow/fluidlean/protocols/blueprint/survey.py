"""What became of each row of a corpus, once its statements are compiled and its references graded."""

from dataclasses import dataclass, field
from typing import Any

from fluidlean.core.build import Build
from fluidlean.core.files import read_json
from fluidlean.grader.blueprint.examine import Findings
from fluidlean.grader.kit import Kit
from fluidlean.grader.verdict import Refusal
from fluidlean.protocols import unproved
from fluidlean.protocols.blueprint import graph, regrade, stubs, tasks
from fluidlean.protocols.blueprint.environments import kit_folder
from fluidlean.protocols.blueprint.graph import Graph, Node
from fluidlean.protocols.blueprint.rows import LeftOut, Row
from fluidlean.protocols.blueprint.stubs import Stubbed


@dataclass
class Survey:
    """Everything goes by module. A dropped card keeps its statement, and a row that is left out does not."""

    kit: Kit
    rows: dict[str, Row]
    nodes: dict[str, Node]
    graph: Graph
    left_out: list[LeftOut]
    drops: dict[str, str] = field(default_factory=dict)
    unproved: set[str] = field(default_factory=set)
    findings: dict[str, Findings] = field(default_factory=dict)
    not_alone: dict[str, Refusal] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.kit.corpus

    def uid(self, module: str) -> str:
        return stubs.uid_of(self.name, self.rows[module])

    def record(self, module: str) -> Any:
        return stubs.record(self.kit, module)

    def cards(self) -> list[str]:
        return [module for module in self.rows if self.nodes[module].is_card]

    def proof_lines(self, module: str) -> int | None:
        solution = self.rows[module].solution
        return None if solution is None else sum(bool(line.strip()) for line in solution.split("\n"))

    def measured(self, exercise_prefixes: list[str]) -> tasks.Corpus:
        cards = {}
        for module in self.cards():
            row = self.rows[module]
            cards[module] = tasks.Card(
                row.name,
                self.record(module)["card"]["signature"],
                graded=module not in self.drops,
                is_exercise=row.kind == "exercise" or row.name.startswith(tuple(exercise_prefixes)),
                proof_lines=self.proof_lines(module) or 0,
                definitions=sum(
                    not self.nodes[each].is_card for each in graph.in_corpus(self.nodes[module].imports)
                ),
            )
        return tasks.Corpus(self.name, self.graph, cards)


def survey(build: Build, corpus: str, rows: list[Row], *, alone: bool = True) -> Survey:
    """`alone` says that the results of `audit.alone` are there, and count."""
    stubbed = Stubbed.load(build, corpus)
    kept = {row.module: row for row in rows if row.module in stubbed.nodes}
    found = Survey(
        Kit(kit_folder(build, corpus)), kept, stubbed.nodes, graph.build(stubbed.nodes), stubbed.left_out
    )
    imported = {name for node in found.nodes.values() for name in (*node.imports, *node.solution_imports)}
    for module in found.cards():
        row = kept[module]
        failure: tuple[str, str] | None = None
        if regrade.is_due(row, found.graph):
            found.findings[module], found.seconds[module] = regrade.read(build, corpus, row)
            if refusal := found.findings[module].refusal:
                # Lean's message may quote the reference, so it stays in build/.
                failure = (refusal.reason, f"the reference of {row.name} earns no credit")
        elif problem := found.graph.unsound.get(module):
            failure = (problem.reason, problem.detail)
        else:
            failure = ("no_reference", "the snapshot has no accepted solution")
        if failure and row.kind == "exercise" and module not in imported:
            # An exercise is only a candidate until its proof has passed on this toolchain.
            found.left_out.append(LeftOut(corpus, row.id, *failure))
            del kept[module], found.nodes[module]
            found.findings.pop(module, None)
        elif failure:
            found.drops[module] = ": ".join(failure)
    found.graph = graph.build(found.nodes)
    _drop_unproved(found)
    if alone and build.settings["audit"]["alone"]:
        _drop_not_alone(build, found)
    _exclude(found, **build.settings["exclude"])
    return found


def _drop_unproved(found: Survey) -> None:
    """So far a card is dropped only if it has no reference that the grader accepts."""
    uses = {module: [home for _, home in each.axioms if home] for module, each in found.findings.items()}
    causes = dict.fromkeys(found.drops, "a statement with no accepted proof")
    barred = unproved.spread(causes, uses, {module: row.name for module, row in found.rows.items()})
    found.unproved = set(barred)
    for module in sorted(barred.keys() - causes.keys()):
        found.drops[module] = f"unproved: {found.rows[module].name} rests on {barred[module]}"


def _drop_not_alone(build: Build, found: Survey) -> None:
    refused = {
        row["uid"]: row for row in read_json(build.results / "alone.json")["cards"] if not row["credited"]
    }
    for module in found.cards():
        if row := refused.get(found.uid(module)):
            found.not_alone[module] = Refusal(row["reason"], row["detail"])
            found.drops[module] = f"{row['reason']}: the reference of {row['name']} earns no credit alone"


def _exclude(found: Survey, duplicates: bool, slow_seconds: float | None) -> None:
    if not (duplicates or slow_seconds):
        return
    first: dict[str, str] = {}
    for module in found.graph.order:
        if not found.nodes[module].is_card or module in found.drops:
            continue
        record = found.record(module)
        if slow_seconds and record["seconds"] > slow_seconds:
            found.drops[module] = f"slow: its stub takes more than {slow_seconds:g} s to compile"
        elif duplicates and (earlier := first.setdefault(record["card"]["meaning"], module)) != module:
            found.drops[module] = f"duplicate: it repeats {found.uid(earlier)}"
