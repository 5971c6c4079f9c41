"""FluidLean turns a commit of a Lean 4 repository into an audited dataset of proof tasks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fluidlean.episode.client import RemoteGrader
    from fluidlean.episode.episode import Episode
    from fluidlean.scoring.batch import Grader

__all__ = ["Episode", "Grader", "RemoteGrader"]
_HOMES = {"Episode": "episode.episode", "Grader": "scoring.batch", "RemoteGrader": "episode.client"}


def __getattr__(name: str) -> Any:
    """Imports on first use, since an image holds only what grading needs."""
    if name not in _HOMES:
        raise AttributeError(f"module 'fluidlean' has no attribute {name!r}")
    return getattr(import_module(f"fluidlean.{_HOMES[name]}"), name)
