"""The stubs that a single card's prompt shows, since its reader cannot open a file."""

from collections import defaultdict, deque
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from fluidlean.grader.kit import Kit
from fluidlean.grader.pristine import Card, Pristine

# In characters.
OWN_BUDGET, IMPORTED_BUDGET = 32_000, 16_000
# More than would fit. A statement can rest on thousands.
MOST_DEFINITIONS = 200

# A constant: its module and its name.
Constant = tuple[str, str]


@lru_cache(maxsize=256)
def module(kit: Kit, name: str) -> Pristine:
    """An export asks for the same few modules for card after card."""
    return kit.module(name)


@lru_cache(maxsize=256)
def _lines(kit: Kit, name: str) -> list[str]:
    return module(kit, name).stub.split("\n")


def own_module(pristine: Pristine, card: Card) -> str:
    """The stub up to the end of the card. Over the budget, the theorems furthest above it are left out."""
    stub = pristine.stub.encode()
    last = max(other.span[1] for other in pristine.cards if other.command == card.command)
    end = card.command[1] if last > card.span[1] else last
    excess, pieces, done = len(stub[:end].decode()) - OWN_BUDGET, [], 0
    for start, stop in sorted({other.command for other in pristine.cards if other.command < card.command}):
        if excess > 0:
            pieces += [stub[done:start], b"-- Theorems are left out here.\n" * (start > done)]
            excess -= len(stub[start:stop].decode()) - len(pieces[-1])
            done = stop
    return b"".join([*pieces, stub[done:end]]).decode()


def imported(kit: Kit, home: str, card: Card) -> str:
    """What the statement rests on, nearest first, then theorems about that alone, as far as the budget goes.

    The choice is made from statements and definitions, so it says nothing of the original proof.
    """
    imports = [name for name in kit.imports[home] if name in kit.imports]
    needed = list(islice(_under(kit, (home, card.name)), MOST_DEFINITIONS))
    known = set(needed)
    about = (
        (name, other.name)
        for name in dict.fromkeys([*(name for name, _ in needed), *imports])
        for other in module(kit, name).cards
        if (mentions := set(_mentions(kit, (name, other.name)))) and mentions <= known
    )
    shown: dict[str, dict[int, str]] = defaultdict(dict)
    room = IMPORTED_BUDGET
    for name, constant in [*needed, *about]:
        if name == home or not (span := module(kit, name).constants.get(constant, {}).get("lines")):
            continue
        fresh = {n: _lines(kit, name)[n - 1] for n in range(span[0], span[1] + 1) if n not in shown[name]}
        if span[0] in fresh:
            fresh[span[0]] = f"\n-- {constant}, in {name}\n{fresh[span[0]]}"
        if (size := sum(len(line) + 1 for line in fresh.values())) <= room:
            shown[name] |= fresh
            room -= size
    return "\n".join(found[number] for found in shown.values() for number in sorted(found))


def _mentions(kit: Kit, constant: Constant) -> list[Constant]:
    found = module(kit, constant[0]).constants.get(constant[1], {}).get("mentions", ())
    return [(name, mentioned) for name, mentioned in found]


def _under(kit: Kit, top: Constant) -> Iterator[Constant]:
    seen, pending = {top}, deque([top])
    while pending:
        for constant in sorted(set(_mentions(kit, pending.popleft())) - seen):
            seen.add(constant)
            pending.append(constant)
            yield constant
