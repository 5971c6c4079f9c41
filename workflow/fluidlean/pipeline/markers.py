"""Snakemake sees only a stage's marker file. These are the checks that what it stands for is still there."""

from collections.abc import Callable
from pathlib import Path

from fluidlean.core.build import Build
from fluidlean.core.files import read_json, sha256_of


def _source(build: Build) -> bool:
    return build.source.exists()


def _toolchain(build: Build) -> bool:
    stored = read_json(build.work / "toolchain.json")
    return all(Path(stored[name]).exists() for name in ("prefix", "tool", "bwrap") if stored[name])


def _project(build: Build) -> bool:
    return all(
        (build.root / path).exists()
        for path in read_json(build.work / "project.json")["dependencies"]["lean_path"]
    )


def _environments(build: Build) -> bool:
    return all(Path(path).exists() for path in read_json(build.work / "blueprint" / "environments.json"))


def _plan(build: Build) -> bool:
    return (build.kit / "kit.json").exists()


def _published(build: Build) -> bool:
    digest = read_json(build.work / "published.json")["manifest"]
    files = {"manifest.json": digest, **read_json(build.staged / "manifest.json")["files"]}
    whole = all(sha256_of(build.data / name) == expected for name, expected in files.items())
    return whole and (build.root / "build" / "kits" / digest).exists()


CHECKS: dict[str, Callable[[Build], bool]] = {
    "source.json": _source,
    "toolchain.json": _toolchain,
    "project.json": _project,
    "blueprint/environments.json": _environments,
    "plan.json": _plan,
    "published.json": _published,
}


def holds(build: Build, marker: str) -> bool:
    try:
        return (build.work / marker).exists() and CHECKS[marker](build)
    except OSError:
        return False


def forget_broken(build: Build) -> None:
    """After the user deleted data/ or the cache, say, the stages that made them run again."""
    for marker in CHECKS:
        if not holds(build, marker):
            (build.work / marker).unlink(missing_ok=True)
