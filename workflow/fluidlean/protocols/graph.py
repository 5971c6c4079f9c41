"""The corpus's graphs: citations, imports, and the definitions that statements depend on."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from graphlib import TopologicalSorter
from typing import Any

import networkx as nx
import numpy as np


def heights(cites: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """0 for a card that cites none, else one more than the highest that it cites."""
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(cites)
    graph.add_edges_from((cited, uid) for uid, all_cited in cites.items() for cited in all_cited)
    return {uid: height for height, level in enumerate(nx.topological_generations(graph)) for uid in level}


class Closures:
    """What each module imports, directly or not, as bits: lists would not fit in memory."""

    def __init__(self, imports: Mapping[str, Sequence[str]]) -> None:
        """`imports` has each module after its imports."""
        self._names = np.array(sorted(imports), dtype=object)
        place = {name: index for index, name in enumerate(self._names)}
        self._bits: dict[str, int] = {}
        for name, direct in imports.items():
            self._bits[name] = 0
            for imported in direct:
                self._bits[name] |= self._bits[imported] | 1 << place[imported]

    def of(self, module: str) -> list[str]:
        packed = np.frombuffer(self._bits[module].to_bytes(len(self._names) // 8 + 1, "little"), np.uint8)
        return list(self._names[np.flatnonzero(np.unpackbits(packed, bitorder="little"))])


class Meanings:
    """A constant's fingerprint, hashed with the meanings of the corpus's constants that it mentions."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, str], bytes] = {}

    def add(self, module: str, constants: Iterable[Mapping[str, Any]]) -> None:
        """The module's imports must have been added."""
        own = {constant["name"]: constant for constant in constants}
        needs = {
            name: [
                used for home, used in constant["mentions"] if home == module and used in own and used != name
            ]
            for name, constant in own.items()
        }
        for name in TopologicalSorter(needs).static_order():
            below = sorted(self._known.get((home, used), b"") for home, used in own[name]["mentions"])
            self._known[module, name] = hashlib.sha256(
                own[name]["fingerprint"].encode() + b"".join(below)
            ).digest()

    def of(self, module: str, name: str) -> str:
        return self._known[module, name].hex()
