"""The one walk of an import graph."""

from collections.abc import Callable, Iterable


def reached(starts: Iterable[str], below: Callable[[str], Iterable[str]]) -> set[str]:
    """The `starts`, and all that is below them, directly or not."""
    seen = set(starts)
    pending = list(seen)
    while pending:
        fresh = set(below(pending.pop())) - seen
        seen |= fresh
        pending += fresh
    return seen
