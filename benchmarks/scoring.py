"""A trainer's traffic through one `Grader`, beside a fresh `lean`: `python benchmarks/scoring.py FOLDER`.

Each step draws 8 cards from the whole corpus. Each answer is a fence after some prose, and half are right.
"""

import argparse
import json
import random
import statistics
import subprocess
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import count, takewhile
from pathlib import Path

import psutil
from measure import build, lake_files
from msgspec import Struct

from fluidlean import Episode, Grader
from fluidlean.core.build import Build
from fluidlean.core.files import write_json
from fluidlean.core.machine import MB
from fluidlean.grader import tool
from fluidlean.grader.kit import Kit
from fluidlean.grader.pristine import Pristine, StubCard, module_file, option_words
from fluidlean.grader.tasks import CARD_TASK
from fluidlean.protocols.repository import records
from fluidlean.scoring.open import open_kit
from fluidlean.toolchain import bundled

MODULES, CARDS, CARDS_IN_A_STEP, FRESH_RUNS = 48, 21, 8, 8
# With the 11,700 of `import Lean`, these make the 57,000 mappings of all of Mathlib.
FILLER_MODULES = 9060
# Kimina Lean Server keeps a process for each of the most recent headers.
KEPT_REPLS = 16
GUESSES = ("rfl", "constructor", "exact h", "decide", "simp", "assumption")
# It runs until a limit stops it.
ENDLESS = (
    ":= by\n  have : (List.range 100000).foldl (fun a b => (List.range b).sum + a) 0 = 0 := by decide +kernel"
)


class Answer(Struct, frozen=True):
    pristine: Pristine
    card: StubCard
    proof: str
    is_original: bool

    def file(self) -> str:
        """The stub as far as the end of the card's command, with the proof."""
        stub, (start, stop) = self.pristine.stub.encode(), self.card.span
        return stub[:start].decode() + self.proof + stub[stop : self.card.command[1]].decode()

    def row(self) -> dict[str, str]:
        reply = f"I unfold the definition first.\n\n```lean4\n{self.card.signature} {self.proof}\n```\n"
        return {"task": CARD_TASK + self.card.uid, "answer": reply}


def generate(folder: Path) -> None:
    """Each module imports `Lean` and up to two others, and has a definition, a simp lemma and an instance."""
    chance, files = random.Random(0), lake_files("Heavy", bundled.STD_TOOLCHAIN)
    files["lakefile.toml"] += b'[[require]]\nname = "filler"\npath = "filler"\n'
    files |= {
        "filler/lakefile.toml": b'name = "filler"\n[[lean_lib]]\nname = "Filler"\n',
        "filler/Filler.lean": b"",
    }
    for at in range(MODULES):
        lines = [
            "import Filler",
            "import Lean",
            *(f"import Heavy.M{n}" for n in chance.sample(range(at), min(at, 2))),
        ]
        lines += [f"structure S{at} where n : Nat", f"instance : Inhabited S{at} := ⟨⟨0⟩⟩"]
        lines += [
            f"def f{at} (n : Nat) := {at + 2} * n + 1",
            f"@[simp] theorem z{at} : f{at} 0 = 1 := by decide",
        ]
        for card in range(CARDS - 1):
            lines += [f"theorem t{at}_{card} (a b : Nat) (h : a + {card} < b) : f{at} a < f{at} b := by"]
            lines += [f"  simp only [f{at}]", "  omega"]
        files[f"Heavy/M{at}.lean"] = "\n".join([*lines, ""]).encode()
    bundled.start(folder / "repository")
    bundled.commit(folder / "repository", files, "Add the corpus")
    config = {"source": {"url": str(folder / "repository"), "commit": "main"}, "libraries": ["Heavy"]}
    cost = build(folder, config | {"ladder": {"modules": 1}, "grading": {"limits": {"proof_seconds": 2}}})
    print(f"the build: {cost.cpu:.0f} s of CPU", flush=True)


@contextmanager
def many_mappings(kit: Kit) -> Iterator[None]:
    """The generated corpus's empty dependency imports thousands of empty modules meanwhile.

    Its kit lists them, and they are bundled, as a build on that dependency would have left it.
    """
    runtime, outside = kit.runtime(False), kit.root / "outside.json"
    [file] = [lib / "Filler.olean" for lib in runtime.lean_path if (lib / "Filler.olean").exists()]
    kept = {path: path.rename(path.with_suffix(".kept")) for path in (file, outside)}
    try:
        script = Path(__file__).with_name("Filler.lean")
        subprocess.run(
            [runtime.prefix / "bin/lean", "--run", script, file.parent, str(FILLER_MODULES)], check=True
        )
        write_json(outside, tool.run(runtime, "import-graph", ["Filler", "Lean"]))
        open_kit(kit.root)
        tool.close()
        yield
    finally:
        for path, original in kept.items():
            original.replace(path)


def steps(dir: Path, kit: Kit, to_a_card: int, *, endless: bool = False) -> Iterator[list[Answer]]:
    """No two answers are the same text, so each is graded."""
    chance, built, index = random.Random(to_a_card), Build.open(dir), kit.read("tasks.json")
    cards = sorted((name, uid) for name, uids in index["cards"].items() for uid in uids)
    cards, numbers = [each for each in cards if each[1] not in index.get("withdrawn", ())], count()
    while True:
        step = []
        for name, uid in chance.sample(cards, CARDS_IN_A_STEP):
            pristine, original = kit.module(name), records.read(built, name).proofs[uid]
            card = next(card for card in pristine.cards if card.uid == uid)
            for number in (next(numbers) for _ in range(to_a_card)):
                wrong = ENDLESS if endless and number % 20 == 19 else f":= by\n  {chance.choice(GUESSES)}"
                step.append(
                    Answer(pristine, card, f"{wrong if number % 2 else original} -- {number}", not number % 2)
                )
        yield step


def cpu() -> float:
    """Of this process and all below it, living or ended."""
    own = psutil.Process()
    return float(sum(sum(each.cpu_times()[:4]) for each in (own, *own.children(recursive=True))))


def memory_mb() -> int:
    """The private memory and the page tables of this process and all below it."""
    own, total = psutil.Process(), 0
    for each in (own, *own.children(recursive=True)):
        lines = Path(f"/proc/{each.pid}/status").read_text().splitlines()
        total += sum(int(line.split()[1]) for line in lines if line.startswith(("RssAnon", "VmPTE")))
    return total * 1024 // MB


def lean_variables(kit: Kit) -> dict[str, str]:
    runtime = kit.runtime(False)
    return {"LEAN_PATH": ":".join(map(str, runtime.lean_path)), "LEAN_SYSROOT": str(runtime.prefix)}


def fresh_lean(kit: Kit, pristine: Pristine, text: str) -> float:
    options = [
        f"-Dweak.{name.removeprefix('weak.')}={value}" for name, value in option_words(pristine.options)
    ]
    words, before = [str(kit.runtime(False).prefix / "bin/lean"), *options, "--stdin"], cpu()
    subprocess.run(words, input=text.encode(), env=lean_variables(kit), stdout=subprocess.DEVNULL)
    return cpu() - before


def through_grader(dir: Path, batches: list[list[Answer]], cores: int | None) -> dict[str, object]:
    before, walls, sizes = cpu(), [], []
    with Grader(dir, cores) as grader:
        for batch in batches:
            started = time.monotonic()
            for answer, verdict in zip(batch, grader.score([each.row() for each in batch]), strict=True):
                assert verdict["credited"] or not answer.is_original, f"An original is refused: {verdict}"
            walls.append(time.monotonic() - started)
            sizes.append(memory_mb())
    median, worst = statistics.median(walls), statistics.quantiles(walls, n=100, method="inclusive")[98]
    return {
        "ms": round(1000 * (cpu() - before) / sum(map(len, batches))),
        "a step's seconds, median and 99th percentile": [round(median, 2), round(worst, 2)],
        "MB after each quarter": [sizes[(len(sizes) * part - 1) // 4] for part in (1, 2, 3, 4)],
    }


def through_repl(kit: Kit, repl: Path, batches: list[list[Answer]]) -> float:
    """Milliseconds for an answer. The header stays loaded, and the file below it is sent each time."""

    def ask(process: subprocess.Popen[str], request: dict[str, object]) -> str:
        assert process.stdin and process.stdout
        print(json.dumps(request), end="\n\n", file=process.stdin, flush=True)
        return "".join(takewhile(str.strip, process.stdout))

    before, kept = cpu(), OrderedDict[str, subprocess.Popen[str]]()
    for answer in (answer for batch in batches for answer in batch):
        header, mark, body = answer.file().partition("import NSEPlaceholder")
        if header not in kept:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            kept[header] = subprocess.Popen([repl], env=lean_variables(kit), text=True, **pipes)  # type: ignore[call-overload]
            ask(kept[header], {"cmd": header + mark})
        kept.move_to_end(header)
        said = ask(kept[header], {"cmd": body, "env": 0})
        assert '"env"' in said and not (answer.is_original and '"error"' in said), said
        if len(kept) > KEPT_REPLS:
            kept.popitem(last=False)[1].communicate()
    for process in kept.values():
        process.communicate()
    return 1000 * (cpu() - before) / sum(map(len, batches))


def second_check(dir: Path, kit: Kit, pristine: Pristine, folder: Path) -> dict[str, object]:
    """Every proof of a module is written, and one is edited between two checks."""
    episode, proofs = Episode(dir, pristine.name, folder), records.read(Build.open(dir), pristine.name).proofs
    for wrong in ("rfl", "exact ()"):
        text = pristine.with_proofs(proofs | {pristine.cards[-1].uid: f":= by {wrong}"})
        (folder / module_file(pristine.name)).write_text(text, encoding="utf-8")
        before = cpu()
        episode.check()
    return {
        "ms": round(1000 * (cpu() - before)),
        "a fresh lean's": round(1000 * fresh_lean(kit, pristine, text)),
    }


def run(args: argparse.Namespace, dir: Path, kit: Kit) -> Iterator[tuple[str, object]]:
    first = next(steps(dir, kit, 1))[:FRESH_RUNS]
    runs = (fresh_lean(kit, each.pristine, each.file()) for each in first)
    yield "a fresh lean", {"ms": round(1000 * statistics.mean(runs))}
    for to_a_card in args.answers:
        source = steps(dir, kit, to_a_card, endless=args.endless)
        batches = [next(source) for _ in range(args.steps)]
        yield f"{to_a_card} to a card", through_grader(dir, batches, args.cores)
        if args.repl:
            yield f"{to_a_card} to a card, the REPL", {"ms": round(through_repl(kit, args.repl, batches))}
    if args.episode:
        yield "an episode's second check", second_check(dir, kit, first[0].pristine, args.episode)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a finished build, or a new folder for a generated corpus")
    parser.add_argument(
        "--answers", type=int, nargs="+", default=[8, 1], help="answers to a card, in each run"
    )
    parser.add_argument("--steps", type=int, default=12)
    parser.add_argument("--cores", type=int)
    parser.add_argument("--endless", action="store_true", help="one answer in twenty runs to its limit")
    parser.add_argument("--mappings", action="store_true", help="the generated corpus, at 57,000 mappings")
    parser.add_argument("--repl", type=Path, help="the program of leanprover-community/repl, to compare with")
    parser.add_argument("--episode", type=Path, help="a new folder, in which to time an episode's check")
    args = parser.parse_args()
    if not (args.folder / "data").exists():
        args.folder.mkdir(parents=True, exist_ok=True)
        generate(args.folder.resolve())
    opened = open_kit(args.folder)
    with many_mappings(opened) if args.mappings else nullcontext():
        for label, figures in run(args, args.folder.resolve(), opened):
            print(f"{label}: {json.dumps(figures)}", flush=True)
