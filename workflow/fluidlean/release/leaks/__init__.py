"""The leak gate: no original proof leaves the build. docs/images.md says what it finds."""

from collections.abc import Iterator

from fluidlean.core.build import Build
from fluidlean.grader.pristine import PLACEHOLDER_MODULE
from fluidlean.protocols.modules import records
from fluidlean.release.leaks.gate import Gate, files_in
from fluidlean.release.leaks.originals import Original, Proof


def open_gate(build: Build) -> Gate:
    return Gate(list(_originals(build)), [PLACEHOLDER_MODULE], build.settings["leaks"]["allow"])


def check_data(build: Build) -> None:
    """Searches the next data/, writes build/results/leaks.json, and raises an InputError at a leak."""
    gate = open_gate(build)
    report = gate.inspect(files_in(build.staged, "data"))
    report.conclude(build.results / "leaks.json", comments=gate.comments)


def _originals(build: Build) -> Iterator[Original]:
    if build.settings["protocol"] == "blueprint":
        from fluidlean.protocols.blueprint import originals

        yield from originals.load(build)
        return
    for module in records.modules(build):
        record = records.read(build, module)
        proofs = [
            Proof(card.name, record.proofs[card.uid], card.span, card.uid) for card in record.pristine.cards
        ]
        comments = [(start, end) for start, end in record.comments]
        yield Original(module, record.pristine.stub.encode(), proofs, comments)
