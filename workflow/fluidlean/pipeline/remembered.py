"""Which config a build takes. A folder remembers its own, so that no dataset is replaced unasked."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from fluidlean.core.build import SETTINGS, Build
from fluidlean.core.files import stored
from fluidlean.grader.errors import InputError
from fluidlean.pipeline import config
from fluidlean.toolchain.locations import public_url

# The settings of the last build that passed the gate. A later build may have started with others, and failed.
PUBLISHED = Path("build/published_settings.json")


def from_file(root: Path, file: Path, started_in: Path) -> Build:
    return Build(root, config.load(file), file.parent, started_in, file)


def _agrees(public: Any, own: Any, key: str = "") -> bool:
    """Whether a manifest's settings may have come from these. It has the commit's hash, and no local path."""
    if isinstance(public, dict) and isinstance(own, dict):
        return all(_agrees(public[name], own[name], name) for name in public.keys() & own.keys())
    return bool(public == (public_url(own) if key == "url" else own) or key == "commit" or public == "")


def saved_builds(root: Path) -> list[Build]:
    """The published one first."""
    found = []
    for file in (PUBLISHED, SETTINGS):
        with suppress(OSError, ValueError):
            found.append(Build.open(root, file))
    return found


def _corpus(build: Build) -> object:
    settings = build.settings
    return settings["protocol"], settings.get("source", {}).get("url"), settings["blueprint"]["snapshot"]


def _reopened(saved: Build) -> Build:
    """Its file is read again, since the user may have edited it, unless it now names another corpus."""
    if saved.config_file and saved.config_file.is_file():
        edited = from_file(saved.root, saved.config_file, saved.started_in)
        if _corpus(edited) == _corpus(saved):
            return edited
    return Build(saved.root, config.revive(saved.settings), saved.config_dir, saved.started_in)


def choose(root: Path, choice: str | None, started_in: Path) -> Build:
    """`choice` is a file or a shipped config's name. Without one, the sample is the last resort."""
    if choice:
        return from_file(root, config.locate(choice), started_in)
    manifest, saved = stored(root / "data" / "manifest.json"), saved_builds(root)
    has_data = any(root.glob("data/*.json*"))
    public = manifest.get("settings") if isinstance(manifest, dict) else None
    if isinstance(public, dict):
        if own := [each for each in saved if _agrees(public, each.settings)]:
            return _reopened(own[0])
        if (public.get("source") or {}).get("url"):
            return Build(root, config.revive(public), started_in, started_in)
    elif saved:
        return _reopened(saved[0] if has_data else saved[-1])
    elif not has_data:
        return from_file(root, config.locate("sample"), started_in)
    raise InputError(
        f"{root / 'data'} holds a dataset, but not where its source is. Pass its config with --config."
    )
