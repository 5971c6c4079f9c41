"""The references, as the search for leaks wants them."""

from collections.abc import Iterator

from fluidlean.core.build import Build
from fluidlean.grader.blueprint.corpus import AXIOM_PREFIX
from fluidlean.protocols.blueprint.sources import Sources
from fluidlean.protocols.blueprint.survey import Survey, survey
from fluidlean.protocols.leaks.originals import Original, Proof


def _proofs(found: Survey, module: str) -> list[Proof]:
    """The proof of each theorem in the card's reference. Of one that was refused, all the text."""
    row = found.rows[module]
    if row.solution is None:
        return []
    text = row.solution.encode(errors="replace")
    findings = found.findings.get(module)
    spans = [span for _, span in findings.proofs] if findings else []
    start, stop = found.record(module)["card"]["span"]
    pieces = [text[slice(*span)] for span in spans] or [text]
    return [Proof(row.name, piece.decode(), (start, stop), AXIOM_PREFIX) for piece in pieces]


def load(build: Build) -> Iterator[Original]:
    for corpus, rows in Sources.load(build).rows.items():
        found = survey(build, corpus, rows)
        for module, row in found.rows.items():
            stub = found.record(module)["stub"].encode()
            yield Original(module, stub, _proofs(found, module), public=[row.title, row.description])
