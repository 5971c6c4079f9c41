"""Our Python stages on 38,500 and 385,000 made-up cards: `python benchmarks/scale.py NEW_FOLDER`."""

import argparse
import hashlib
import random
import statistics
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

from measure import Cost, fluidlean, measure, new_folder

from fluidlean.core.build import Build
from fluidlean.core.files import key_of, write_json
from fluidlean.grader.pristine import Pristine, StubCard
from fluidlean.pipeline import config
from fluidlean.protocols.repository import facts, records, regrade
from fluidlean.protocols.repository.project import Module, Project
from fluidlean.toolchain import bundled
from fluidlean.toolchain.dependencies import Dependencies
from fluidlean.toolchain.toolchain import prepare

# One library has the real corpus's size and depth. Ten of them are the large case.
MODULES, LEVELS, CARDS = 2655, 100, 38_500
STAGES = (
    "dataset.tables:tasks",
    "dataset.tables:run",
    "audit.leaks:search",
    "dataset.gate:check",
    "dataset.report:write",
    "dataset.gate:run",
)
STAGE = (sys.executable, "-m", "fluidlean.stage", "last.log")
COMMANDS = {name: [*STAGE, name, "--writes", "last.json"] for name in STAGES} | {
    "diff": fluidlean("diff", "data", "data")
}
RUNS = 3


def _words(rng: random.Random, count: int) -> str:
    return " ".join(f"w{rng.randrange(5000)}" for _ in range(count))


def _module(build: Build, name: str, imports: list[str], count: int, rng: random.Random) -> None:
    context = [_words(rng, 10) for _ in range(6)]
    stub, pristine, cites = "".join(f"{line}\n" for line in context), [], {}
    cards, constants = list[facts.SourceCard](), list[facts.Constant]()
    for index in range(count):
        card, docstring = f"{name}.t{index}", _words(rng, 10)
        uid = "c" + hashlib.sha256(f"{name}\0{card}".encode()).hexdigest()[:16]
        stub += f"/-- {docstring} -/\n"
        signature, placeholder = f"theorem {card} : {_words(rng, 40)}", f":= by nse_card_axiom NSECard.{uid}"
        start = len(stub) + len(signature) + 1
        span, command = (start, start + len(placeholder)), (len(stub), start + len(placeholder))
        stub += f"{signature} {placeholder}\n"
        cards.append(
            facts.SourceCard(
                uid=uid,
                name=card,
                written=card,
                kind="theorem",
                line=index + 1,
                signature=signature,
                docstring=docstring,
                context=context,
                proof=":= by" + "".join(f"\n  {_words(rng, 10)}" for _ in range(7)),
                span=span,
                command=command,
                helpers=[],
                given=None,
            )
        )
        pristine.append(StubCard(uid, card, signature, span, command))
        cites[uid] = [(each, f"{each}.t{rng.randrange(14)}") for each in imports]
        constants.append(
            facts.Constant(
                name=card,
                fingerprint=key_of(signature),
                mentions=cites[uid],
                lines=None,
                private=False,
                axiom=None,
                written=True,
            )
        )
    shipped = Pristine(name, key_of(stub), stub, {}, False, [], pristine, [], [], constants={})
    records.write(build, records.Record(shipped, "", cards, [], constants, [], rng.random()))
    sound = {uid: list[str]() for uid in cites}
    found = regrade.Regraded(uses=sound, axioms=sound, cites=cites, seconds=rng.random())
    write_json(regrade.path(build, name), found)


def made_up(folder: Path, copies: int) -> Build:
    """A build as the Lean stages would leave it."""
    libraries, rng, modules = [f"L{index}" for index in range(copies)], random.Random(0), {}
    given = {
        "source": {"url": "none", "commit": "none"},
        "libraries": libraries,
        "closures": [f"L0.M{LEVELS - 1}"],
    }
    build = Build(folder, config.resolve(given), folder, folder)
    build.save()
    prepare(bundled.STD_TOOLCHAIN, build.cache, sandbox=False).save(build)
    for library in libraries:
        for level in range(LEVELS):
            for index in range(level, MODULES, LEVELS):
                name = f"{library}.M{index}"
                below = rng.sample(range(level - 1, MODULES, LEVELS), 2) if level else []
                imports = [f"{library}.M{each}" for each in below]
                modules[name] = Module(name, library, True, "", "", 0, imports, ["Init"])
                _module(build, name, imports, CARDS // MODULES + (index < CARDS % MODULES), rng)
    Project(modules, {library: {} for library in libraries}, Dependencies("", None, [], [])).save(build)
    write_json(build.work / "source.json", {"commit": "0" * 40, "toolchain": "none"})
    write_json(build.results / "alone.json", {"credited": 0, "total": 0, "cards": []})
    ladder = {"cheats": 0, "controls": 0, "without_hygiene": 0, "wrong": 0, "rungs": []}
    write_json(build.results / "cheat_ladder.json", ladder)
    return build


def costs(folder: Path) -> dict[tuple[str, int], Cost]:
    """By stage and number of libraries, the median run. The sizes take turns, as a machine's speed drifts."""
    # In a process of its own, since a child starts with its parent's peak memory.
    with ProcessPoolExecutor(1) as pool:
        builds = {copies: pool.submit(made_up, folder / str(copies), copies).result() for copies in (1, 10)}
    runs: dict[tuple[str, int], list[Cost]] = defaultdict(list)
    for _, name, (copies, build) in product(range(RUNS), COMMANDS, builds.items()):
        runs[name, copies].append(measure(COMMANDS[name], build.root / "last.log", build.root))
    return {key: statistics.median_low(each) for key, each in runs.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=new_folder)
    folder = parser.parse_args().folder
    found = costs(folder)
    for name in COMMANDS:
        one, ten = found[name, 1], found[name, 10]
        print(f"{name}: CPU {one.cpu:.1f} s to {ten.cpu:.1f} s ({ten.cpu / one.cpu:.1f}x), ", end="")
        print(f"peak {one.peak_mb:.0f} MB to {ten.peak_mb:.0f} MB ({ten.peak_mb / one.peak_mb:.1f}x)")
    for page in sorted(folder.glob("*/build/results/report.html")):
        print(f"{page}: {page.stat().st_size / 1e6:.1f} MB")
