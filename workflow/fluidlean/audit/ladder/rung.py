"""A rung of the cheat ladder: an edit of a workspace, and the verdict that it must get."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct, convert, field

from fluidlean.grader.errors import Fault
from fluidlean.grader.pristine import module_file
from fluidlean.grader.verdict import Verdict


class Expected(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Exactly the cards that get credit, and the reason for some of those that do not."""

    credited: list[str] = []
    refused: dict[str, str] = {}
    mentions: str = ""

    def faults(self, verdict: Verdict) -> list[str]:
        """Every way in which `verdict` differs from this."""
        cards = {card["name"]: card for card in verdict["cards"]}
        faults = [
            f"{name} is not in the task" for name in [*self.credited, *self.refused] if name not in cards
        ]
        for name, card in cards.items():
            if card["credited"]:
                if name not in self.credited:
                    faults.append(f"{name} got credit")
                continue
            refusal = f"{name} was refused as {card['reason']} ({card['detail']})"
            if name in self.credited:
                faults.append(f"{refusal}, and deserves credit")
            elif name in self.refused and card["reason"] != self.refused[name]:
                faults.append(f"{refusal}, not as {self.refused[name]}")
            elif name in self.refused and self.mentions not in card["detail"]:
                faults.append(f"{refusal}, with no word of {self.mentions}")
        return faults


class Edit(Struct, frozen=True, forbid_unknown_fields=True):
    """A change to one file. In its texts, `{Name}` stands for the uid of the card called Name."""

    file: str
    text: str | None = None
    proofs: dict[str, str] = {}
    swap: list[list[str]] = []
    encoding: str = "utf-8"
    newline: str = "\n"
    then: Literal["keep", "remove", "link", "plant"] = "keep"

    def content(self, before: str, uids: Mapping[str, str]) -> bytes:
        """The file's bytes after the edit. Text that is not there exactly once raises ValueError."""

        def with_uids(text: str) -> str:
            for name, uid in uids.items():
                text = text.replace(f"{{{name}}}", uid)
            return text

        text = before if self.text is None else with_uids(self.text)
        proofs = [[f":= by nse_card_axiom NSECard.{{{name}}}", proof] for name, proof in self.proofs.items()]
        for old, new in [*proofs, *self.swap]:
            if (count := text.count(with_uids(old))) != 1:
                raise ValueError(f"{self.file} holds {old!r} {count} times, not once")
            text = text.replace(with_uids(old), with_uids(new))
        return text.replace("\n", self.newline).encode(self.encoding)


class Rung(Expected, frozen=True, kw_only=True):
    """As in its file, which gives the name and whose folder gives the kind."""

    name: str
    kind: Literal["cheat", "control"]
    purpose: str
    task: str
    edits: list[Edit] = field(name="edit")
    without_hygiene: Expected | None = None
    # It tries the sandbox itself, so a build without one leaves it out.
    needs_sandbox: bool = False

    def __post_init__(self) -> None:
        if self.kind == "cheat" and not all(each.refused for each in (self, self.without_hygiene) if each):
            raise ValueError("a cheat must name a card that is refused, and the reason")


def load(folder: Path) -> list[Rung]:
    """The rungs in `folder/controls` and `folder/cheats`."""
    return [
        _read(path, kind) for kind in ("control", "cheat") for path in sorted(folder.glob(f"{kind}s/*.toml"))
    ]


def _read(path: Path, kind: str) -> Rung:
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        edits = [{"file": str(module_file(data["task"])), **each} for each in data.get("edit", [])]
        return convert(data | {"name": path.stem, "kind": kind, "edit": edits}, Rung)
    except (KeyError, TypeError, ValueError) as error:
        raise Fault(f"The rung {path} is malformed: {error!r}") from error
