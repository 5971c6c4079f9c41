"""What the checks ask of a repository's build."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from fluidlean.core.build import Build
from fluidlean.core.shipped import PACKAGE
from fluidlean.core.store import Key, key
from fluidlean.grader import bundles
from fluidlean.grader.kit import Kit
from fluidlean.grader.tasks import CARD_TASK
from fluidlean.grader.verdict import is_repeatable
from fluidlean.protocols import Fixture, Reference, kit, single_cards
from fluidlean.protocols.leaks.originals import Original
from fluidlean.protocols.repository import inline, proofs, records, regrade
from fluidlean.protocols.repository.cards import Survey
from fluidlean.protocols.repository.project import Project
from fluidlean.protocols.repository.trials import trials as trials
from fluidlean.scoring.grade import grade_proof
from fluidlean.toolchain.locations import BUNDLED, public_url
from fluidlean.toolchain.toolchain import Toolchain

FIXTURE_CLOSURE = {"closure/Ladder.Top": ["Ladder.Base", "Ladder.Main", "Ladder.Top"]}


def _fixture_kit(build: Build, root: Path) -> Kit:
    project = PACKAGE / "audit" / "fixture"
    return inline.small_kit(build, project, ["Ladder"], root, audited=True, tasks=FIXTURE_CLOSURE)


def fixtures(build: Build) -> Iterator[Fixture]:
    toolchain = Toolchain.load(build)
    rungs = PACKAGE / "audit" / "rungs"
    yield Fixture(toolchain.name, rungs, key(__name__, toolchain.key), partial(_fixture_kit, build))


class _Offer(Kit):
    """The build's kit before its tasks are written, with every graded card as a task."""

    def __init__(self, build: Build, found: Survey) -> None:
        self._offered = kit.index({}, found.graded(), found.citable)
        super().__init__(build.kit)
        bundles.attach(self, build.cache, 1)

    def read(self, name: str) -> Any:
        return self._offered if name == "tasks.json" else super().read(name)


def _single_card(build: Build, offer: Kit, wanted: Key, module: str, uid: str) -> Mapping[str, object]:
    def grade() -> dict[str, object]:
        answer, sandbox = (
            proofs.answer(records.read(build, module), uid),
            build.settings["grading"]["sandbox"],
        )
        [row] = grade_proof(offer, CARD_TASK + uid, answer, sandbox=sandbox)["cards"]
        return {name: row[name] for name in single_cards.KEYS if name in row}

    return build.store("single_cards").get_or_make(wanted, dict[str, object], grade, is_repeatable)


def references(build: Build) -> Iterator[Reference]:
    project = Project.load(build)
    found, used = Survey(build, project), set()
    offer = _Offer(build, found)
    for module, uids in found.graded().items():
        inputs = build.settings["grading"], found.keys[module], project.modules[module].source_key
        for uid in uids:
            used.add(wanted := key(__name__, inputs, uid))
            grade = partial(_single_card, build, offer, wanted, module, uid)
            yield Reference(uid, module, grade, uid in found.can_differ)
    build.store("single_cards").evict(keep=used)


def originals(build: Build) -> Iterator[Original]:
    """An open card's partial proof is shown in its prompt, so it is no secret."""
    for name, module in Project.load(build).modules.items():
        record = records.read(build, name)
        whole, shown = record.original(), regrade.read(build, name).goals if module.listed else {}
        hidden = [replace(proof, text="") if proof.marker in shown else proof for proof in whole.proofs]
        public = [text for uid, goals in shown.items() for text in (record.proofs[uid], *goals)]
        yield replace(whole, proofs=hidden, public=public)


def origin(build: Build) -> tuple[str | None, Path]:
    url = build.settings["source"]["url"]
    return None if url.startswith(BUNDLED) else public_url(url), build.source
