"""The citation graph of one corpus, from the imports of its statements, solutions and definitions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import networkx as nx

from fluidlean.grader.blueprint.corpus import CORPUS_ROOTS


@dataclass(frozen=True)
class Node:
    """A module. Imports of anything but the corpus, such as Mathlib, are ignored."""

    is_card: bool
    imports: Sequence[str] = ()
    solution_imports: Sequence[str] = ()


@dataclass(frozen=True)
class Problem:
    reason: str
    detail: str


@dataclass(frozen=True)
class Graph:
    """An acyclic graph. Sets of modules are bit masks over `order`, so that all closures fit in memory."""

    order: list[str]  # each module after all that it needs
    closures: dict[str, int]  # a module and all below it
    below: dict[str, list[str]]  # the fewest edges that give the same closures
    cites: dict[str, list[str]]  # the nearest cards below a module, seen through definitions
    heights: dict[str, int]  # of cards only
    unsound: dict[str, Problem]  # cards whose reference cannot count; their statements stay

    def mask(self, modules: set[str]) -> int:
        return int("0" + "".join("01"[name in modules] for name in reversed(self.order)), 2)

    def members(self, mask: int) -> Iterator[str]:
        bits = f"{mask:b}"
        at = len(bits)
        while (at := bits.rfind("1", 0, at)) >= 0:
            yield self.order[len(bits) - 1 - at]


def in_corpus(imports: Sequence[str]) -> list[str]:
    return [name for name in dict.fromkeys(imports) if name.startswith(CORPUS_ROOTS)]


def unbuildable(nodes: Mapping[str, Node]) -> dict[str, Problem]:
    """The modules whose own text imports, at any depth, a module that is missing or that imports itself."""
    imports = _digraph({name: in_corpus(node.imports) for name, node in nodes.items()})
    problems = _cycles(imports)
    todo = sorted(problems.keys() | (set(imports) - nodes.keys()))
    for broken in todo:
        for name in sorted(imports.predecessors(broken)):
            if name not in problems:
                problems[name] = _missing("it", broken)
                todo.append(name)
    return problems


def build(nodes: Mapping[str, Node]) -> Graph:
    """The graph of modules that `unbuildable` has nothing against."""
    unsound = {}
    edges = {}
    for name, node in nodes.items():
        wanted = in_corpus([*node.imports, *node.solution_imports])
        edges[name] = [other for other in wanted if other in nodes]
        if missing := [other for other in wanted if other not in nodes]:
            unsound[name] = _missing("its solution", ", ".join(missing))
    graph = _digraph(edges)
    for knot in _knots(graph):
        for name in sorted(knot):
            circular = [other for other in edges[name] if other in knot and other not in nodes[name].imports]
            if circular:
                unsound[name] = _cycle(graph, name, circular[0])
                edges[name] = [other for other in edges[name] if other not in circular]
    order = list(nx.lexicographical_topological_sort(_digraph(edges).reverse(copy=False)))
    closures: dict[str, int] = {}
    fewest: dict[str, list[str]] = {}
    place = {name: index for index, name in enumerate(order)}
    cites: dict[str, list[str]] = {}
    heights: dict[str, int] = {}
    for index, name in enumerate(order):
        closure, below = 1 << index, set()
        fewest[name] = []
        for other in sorted(edges[name], key=place.__getitem__, reverse=True):
            if not closure >> place[other] & 1:
                fewest[name].append(other)
                closure |= closures[other]
            below.update([other] if nodes[other].is_card else cites[other])
        closures[name], cites[name] = closure, sorted(below)
        if nodes[name].is_card:
            heights[name] = max((heights[card] + 1 for card in below), default=0)
    return Graph(order, closures, fewest, cites, heights, unsound)


def _digraph(edges: Mapping[str, list[str]]) -> "nx.DiGraph[str]":
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(sorted(edges))
    graph.add_edges_from((name, other) for name in sorted(edges) for other in edges[name])
    return graph


def _knots(graph: "nx.DiGraph[str]") -> list[set[str]]:
    """The largest sets of modules that all reach each other, and themselves."""
    parts = nx.strongly_connected_components(graph)
    return [part for part in parts if len(part) > 1 or graph.has_edge(min(part), min(part))]


def _cycles(graph: "nx.DiGraph[str]") -> dict[str, Problem]:
    return {
        name: _cycle(graph, name, min(knot.intersection(graph.successors(name))))
        for knot in _knots(graph)
        for name in knot
    }


def _cycle(graph: "nx.DiGraph[str]", name: str, first: str) -> Problem:
    return Problem("cycle", " -> ".join([name, *nx.shortest_path(graph, first, name)]))


def _missing(who: str, what: str) -> Problem:
    return Problem("missing_import", f"{who} imports {what}, which the corpus does not have")
