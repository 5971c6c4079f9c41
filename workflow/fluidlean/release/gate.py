"""The stage that decides whether the staged data may replace data/."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from fluidlean.core.build import Build
from fluidlean.core.errors import InputError
from fluidlean.core.files import read_json, sha256_of, write_json
from fluidlean.release import leaks
from fluidlean.release.files import MANIFEST
from fluidlean.release.publish import publish
from fluidlean.release.verify import verify

SHOWN = 3


def _misses(build: Build) -> list[Any]:
    return [row for row in read_json(build.results / "regrade.json")["cards"] if not row["credited"]]


def _problems(build: Build, misses: list[Any]) -> Iterator[str]:
    allowed = build.settings["audit"]["max_misses"]
    if len(misses) > allowed:
        yield f"{len(misses):,} of the original proofs earned no credit. audit.max_misses allows {allowed:,}."
        for row in misses[:SHOWN]:
            detail = " ".join(row["detail"].split())[:300]
            yield f"  {row['name']} in {row['module']}: {row['reason']}: {detail}"
        yield f"All of them are in {build.results / 'regrade.json'}."
    counts = read_json(build.staged / MANIFEST)["counts"]
    for name, expected in build.settings["expect"].items():
        if expected not in (None, counts.get(name)):
            yield f"expect.{name} is {expected}, but the commit has {counts.get(name)}."
    if found := read_json(build.results / "leaks.json")["leaks"]:
        yield f"The leak gate stopped the release, with {len(found)} finding(s) not in leaks.allow:"
        yield from (f"  {leak['file']} {leak['detail']}" for leak in found[:SHOWN])
        yield f"All of them are in {build.results / 'leaks.json'}."
    if wrong := read_json(build.results / "cheat_ladder.json")["wrong"]:
        yield f"{wrong} rungs of the cheat ladder are wrong: see {build.results / 'cheat_ladder.txt'}."


def search(build: Build) -> None:
    """Writes leaks.json. A leak fails the gate and not this stage, so that the report can show it."""
    with suppress(InputError):
        leaks.check_data(build)


def run(build: Build) -> None:
    misses = _misses(build)
    if problems := list(_problems(build, misses)):
        if any(row["reason"] in ("timeout", "memory") for row in misses):
            # A busy machine may be to blame, so the same command grades those modules again.
            (build.work / "plan.json").unlink(missing_ok=True)
        report = f"Report: {build.results / 'report.html'}"
        raise InputError("\n".join(["The audit failed, so data/ is unchanged.", *problems, report]))
    verify(build.staged)
    publish(build)
    write_json(build.work / "published.json", {"manifest": sha256_of(build.data / MANIFEST)})
