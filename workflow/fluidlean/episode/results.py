"""What an episode's calls return, and the words in which an agent reads it."""

from typing import Any

from msgspec import Struct

from fluidlean.grader.verdict import Verdict

# A closure task can have thousands of refusals, and the message goes into a model's context.
_LISTED = 25
_DETAIL_CHARS = 1500
_MESSAGES_CHARS = 16_000


class Result(Struct, frozen=True):
    """The answer to `check`, `submit` or `finish`."""

    reward: float
    finished: bool
    message: str
    verdict: Verdict | None = None
    submitted: bool = False
    fault: bool = False


class Progress(Struct, frozen=True):
    """What the last submit banked."""

    credited: int
    total: int
    completion: float
    submits: int
    submits_left: int
    finished: bool

    @property
    def message(self) -> str:
        state = "The episode is over." if self.finished else f"Submits left: {self.submits_left}."
        return f"Banked: {self.credited}/{self.total} cards. {state}"


def describe(verdict: Verdict) -> str:
    """The score, then the refused attempts and failed helpers, then the cards that nobody has tried."""
    refused = [card for card in verdict["cards"] if not card["credited"]]
    attempts = [card for card in refused if card["reason"] != "placeholder"]
    untouched = [card["name"] for card in refused if card["reason"] == "placeholder"]
    lines = [f"{verdict['credited']}/{verdict['total']} cards credited."]
    first_with: dict[tuple[str, str], str] = {}
    said: dict[tuple[str, str], str] = {}
    room = max(_MESSAGES_CHARS // max(1, len(attempts[:_LISTED])), _DETAIL_CHARS)
    for card in attempts[:_LISTED]:
        first = first_with.setdefault((card["module"], card["detail"]), card["name"])
        detail = _shorten(card["detail"]) if first == card["name"] else f"as for {first}"
        head = f"- {card['name']} ({card['module']}): {card['reason']}:"
        messages = "\n".join(map(_message, card.get("messages", ())))
        if messages and said.setdefault((card["module"], messages), card["name"]) == card["name"]:
            # A detail often just quotes the first error.
            quotes = any(card["detail"] == f"line {m['line']}: {m['text']}" for m in card["messages"])
            lines += [head if quotes else f"{head} {detail}", f"    {_shorten(messages, room)}"]
        else:
            lines.append(f"{head} {detail}")
    if len(attempts) > _LISTED:
        lines.append(f"{len(attempts) - _LISTED} more were refused. Check single modules to see them.")
    errors = verdict.get("errors", [])
    lines += [f"- outside any card ({row['module']}): {_shorten(row['detail'])}" for row in errors[:_LISTED]]
    if untouched:
        more = f" and {len(untouched) - _LISTED} more" if len(untouched) > _LISTED else ""
        lines.append(f"Not yet tried: {', '.join(untouched[:_LISTED])}{more}.")
    return "\n".join(lines)


def _message(message: dict[str, Any]) -> str:
    return f"{message['line']}:{message['column']}: {message['severity']}: {message['text']}"


def _shorten(text: str, room: int = _DETAIL_CHARS) -> str:
    cut = text if len(text) <= room else f"{text[:room]} … (cut: {len(text) - room:,} more characters)"
    return cut.strip().replace("\n", "\n    ")
