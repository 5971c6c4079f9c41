"""What became of the original proofs that were tried as single-card tasks."""

from pathlib import Path

from fluidlean.core.build import Build
from fluidlean.core.files import read_json

# The keys of a card's verdict that are kept.
KEYS = ("uid", "name", "module", "credited", "reason", "detail")


def path(build: Build) -> Path:
    return build.results / "alone.json"


def withdrawn(build: Build) -> set[str]:
    """The uids of the cards that are not offered as single cards."""
    return {row["uid"] for row in read_json(path(build))["cards"] if not row["credited"]}
