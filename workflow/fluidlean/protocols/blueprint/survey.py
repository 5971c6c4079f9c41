"""What became of each row of a corpus, once its statements are compiled and its references graded."""

from dataclasses import dataclass, field
from typing import Any

from fluidlean.core.build import Build
from fluidlean.grader.blueprint.examine import Findings
from fluidlean.grader.kit import Kit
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
    findings: dict[str, Findings] = field(default_factory=dict)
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


def survey(build: Build, corpus: str, rows: list[Row]) -> Survey:
    stubbed = Stubbed.load(build, corpus)
    kept = {row.module: row for row in rows if row.module in stubbed.nodes}
    found = Survey(
        Kit(kit_folder(build, corpus)), kept, stubbed.nodes, graph.build(stubbed.nodes), stubbed.left_out
    )
    imported = {name for node in found.nodes.values() for name in (*node.imports, *node.solution_imports)}
    for module in found.cards():
        row = kept[module]
        failure: tuple[str, str] | None
        if regrade.is_due(row, found.graph):
            found.findings[module], found.seconds[module] = regrade.read(build, corpus, row)
            failure = found.findings[module].refusal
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
    return found
