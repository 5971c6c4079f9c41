"""The tasks that the server lists. It reads data/ alone, which is all that a hosted server has."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fluidlean.core.errors import InputError
from fluidlean.core.files import read_json
from fluidlean.episode.serve.site import Spec
from fluidlean.grader.kit import CARD_TASK
from fluidlean.release.rows import rows

_CARD_COLUMNS = ("name", "module", "height", "split", "corpus")


@dataclass(frozen=True)
class Catalog:
    settings: dict[str, Any]
    tasks: dict[str, Spec]
    cards: dict[str, Spec]


def load(dir: Path) -> Catalog:
    data = dir / "data"
    try:
        settings = read_json(data / "manifest.json")["settings"]["serve"]
        # A client sends its task back with each session, and a task can have thousands of modules.
        tasks = [{key: row[key] for key in row if key != "modules"} for row in rows(data / "tasks.json")]
        cards = [
            {"id": CARD_TASK + row["uid"], "n_cards": 1} | {k: row[k] for k in _CARD_COLUMNS if k in row}
            for row in rows(data / "cards.json.gz")
            if row["graded"]
        ]
    except (OSError, EOFError, zlib.error, ValueError, KeyError) as error:
        raise InputError(f"{dir} holds no whole dataset. Run `fluidlean build` first. ({error})") from None
    return Catalog(settings, {task["id"]: task for task in tasks}, {card["id"]: card for card in cards})
