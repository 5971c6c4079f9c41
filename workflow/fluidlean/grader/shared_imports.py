"""Chooses the imports that a module may share with others. Lean checks the choice."""

from collections.abc import Iterator
from functools import lru_cache, reduce
from operator import or_

from fluidlean.grader.kit import Kit
from fluidlean.grader.pristine import PLACEHOLDER_MODULE
from fluidlean.grader.records import Name

# How many outside modules each module may add to the shared ones. More would cost more than they save.
MOST_ADDED = 200


@lru_cache(maxsize=16)
def _outside(kit: Kit) -> tuple[dict[str, int], int]:
    """With a bit for each outside module: what importing one loads, and those that have an initializer."""
    loads: list[int] = []
    for index, (_, imports, _) in enumerate(kit.outside):
        loads.append(reduce(or_, (loads[each] for each in imports), 1 << index))
    initializers = sum(has_one << index for index, (_, _, has_one) in enumerate(kit.outside))
    return {row[0]: bits for row, bits in zip(kit.outside, loads, strict=True)}, initializers


def largest_import(kit: Kit) -> str:
    """The outside module that loads the most."""
    loads, _ = _outside(kit)
    return max(loads, key=lambda name: loads[name].bit_count())


@lru_cache(maxsize=4096)
def shared_imports(kit: Kit, header: tuple[str, ...]) -> list[Name]:
    """Imports that load what `header` does, in Lean's order, until the rest is little and runs no code."""
    loads, initializers = _outside(kit)
    shared: list[str] = []
    # Importing these loads all that the walk has finished. A module stands for all that it imports.
    finished: list[str] = []
    seen, loaded, added = {PLACEHOLDER_MODULE}, 0, 0
    stack: list[tuple[str, Iterator[str], int]] = [("", iter(header), 0)]
    while stack:
        importer, imports, start = stack[-1]
        if (module := next(imports, None)) is None:
            finished[start:] = [importer]
            stack.pop()
        elif module in kit.imports and module not in seen:
            seen.add(module)
            stack.append((module, iter(kit.imports[module]), len(finished)))
        elif module == PLACEHOLDER_MODULE and module not in finished:
            finished.append(module)
        elif module not in seen:
            seen.add(module)
            finished.append(module)
            added |= loads.get(module, 0) & ~loaded
            if module not in loads or added & initializers or added.bit_count() > MOST_ADDED:
                shared, loaded, added = finished.copy(), loaded | added, 0
    return [*map(Name, shared)]
