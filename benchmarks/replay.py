"""Stands in for Lean: sleeps, then writes what Lean wrote for a module of the same shape, renamed."""

import hashlib
import os
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

# The folder of a real build of four modules, of which the last imports the others.
TEMPLATE = "FLUIDLEAN_TEMPLATE"
CARDS, MEMORY_MB = 15, 384_000
# A module of the real corpus takes Lake 3 to 10 s. Std's stubs and re-grades take these shares of that.
SHARES = {"stub": 0.6, "regrade": 0.95}
LAKE_SECONDS = (3, 10)
# The corpus's rungs run side by side, and each is a re-grade.
LADDER_SECONDS = SHARES["regrade"] * LAKE_SECONDS[1]
# Lake's CPU for each module of this corpus, as it takes over the stubs: measured with the real Lake.
ADOPT_SECONDS = 0.073
STUBBED = ("kit/lib/Wide/{}.olean", "kit/modules/Wide.{}.json", "records/Wide.{}.json")


def seconds(kind: str, module: str) -> float:
    low, high = LAKE_SECONDS
    return SHARES[kind] * (low + (high - low) * hashlib.sha256(module.encode()).digest()[0] / 255)


def _uids(module: bytes) -> list[bytes]:
    names = (b"Wide.%s\0%s.t%d" % (module, module, card) for card in range(CARDS))
    return [b"c" + hashlib.sha256(name).hexdigest()[:16].encode() for name in names]


def _replay(kind: str, work: Path, module: Any, files: Sequence[str]) -> None:
    time.sleep(seconds(kind, module.name))
    names = [name.removeprefix("Wide.").encode() for name in (*module.imports, module.name)]
    pairs = (zip(_uids(b"M%04d" % at), _uids(name), strict=True) for at, name in enumerate(names))
    uids = {old: new for each in pairs for old, new in each}

    def renamed(found: re.Match[bytes]) -> bytes:
        """A module's name, a uid or a fingerprint."""
        if found[1]:
            return bytes(names[int(found[1])])
        return uids.get(found[0]) or hashlib.sha256(found[0] + names[-1]).hexdigest().encode()

    for file in files:
        content = (
            Path(os.environ[TEMPLATE]) / "build/work" / file.format(f"M{len(names) - 1:04}")
        ).read_bytes()
        if file.endswith(".json"):
            content = re.sub(rb"M(000\d)|\b(?:c[0-9a-f]{16}|[0-9a-f]{64})\b", renamed, content)
        target = work / file.format(names[-1].decode())
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)


def adopting(modules: Mapping[str, Any], threads: int) -> float:
    from simulate import wall_time

    from fluidlean.core.pool import Step

    steps = {name: Step(module.imports) for name, module in modules.items()}
    return wall_time(steps, dict.fromkeys(steps, ADOPT_SECONDS), threads)


def _adopt(folder: Path, modules: Mapping[str, Any]) -> None:
    """Lake's files are written meanwhile, since a later build checks them."""
    end = time.monotonic() + adopting(modules, int(os.environ["LEAN_NUM_THREADS"]))
    template = Path(os.environ[TEMPLATE]) / "build/work/kit/workspace"
    for file in template.glob(".lake/**/M0000.*"):
        (below := folder / file.parent.relative_to(template)).mkdir(parents=True, exist_ok=True)
        for name in modules:
            (below / file.name.replace("M0000", name.removeprefix("Wide."))).hardlink_to(file)
    time.sleep(max(0, end - time.monotonic()))


def install(words: Sequence[str]) -> None:
    from fluidlean.core import machine

    # A job starts only as many workers as the machine's memory holds.
    vars(machine)["memory_mb"] = lambda: MEMORY_MB
    if "protocols.repository.stages:stubs" in words:
        from fluidlean.core.build import Build
        from fluidlean.protocols.repository import jobs, regrade
        from fluidlean.protocols.repository.project import Project

        build = Build.open(Path())
        work, modules = build.work, Project.load(build).modules
        vars(jobs)["_stub"] = lambda _, name: _replay("stub", work, modules[name], STUBBED)
        vars(regrade)["regrade"] = lambda _, __, name, ___: _replay(
            "regrade", work, modules[name], ["grades/Wide.{}.json"]
        )
    elif "protocols.repository.stages:workspace" in words:
        from fluidlean.core.build import Build
        from fluidlean.protocols.repository import workspace
        from fluidlean.protocols.repository.project import Project

        vars(workspace)["adopt"] = lambda folder, *_: _adopt(folder, Project.load(Build.open(Path())).modules)
    elif "audit.ladder:corpus" in words:
        from fluidlean.audit.ladder import tricks

        def chosen(*_: object) -> list[object]:
            time.sleep(LADDER_SECONDS)
            return []

        vars(tricks)["chosen"] = chosen
