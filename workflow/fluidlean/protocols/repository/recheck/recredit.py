"""`audit --independent`: credits the original proofs with Lean's own tools, and never runs our Lean tool.

A card is credited if
1. its module's stub, with the proofs put back, is the source, and so are those of the module's imports;
2. plain Lake builds that source, and every checker accepts those modules; and
3. Lean lists only allowed axioms for it.
"""

import shlex
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from fluidlean.core.build import Build
from fluidlean.grader.errors import InputError
from fluidlean.grader.pristine import module_file
from fluidlean.protocols import stages_of
from fluidlean.protocols.dataset import Module
from fluidlean.protocols.recheck import Published, Result, label
from fluidlean.protocols.repository.project import read_source, selected
from fluidlean.protocols.repository.recheck import claims
from fluidlean.protocols.repository.recheck.restore import Source
from fluidlean.protocols.repository.recheck.stock import Checkout, Theorem

STANDARD_AXIOMS = frozenset(["propext", "Classical.choice", "Quot.sound"])

# By name.
Theorems = Mapping[str, Theorem]


def _against_source(
    checkout: Checkout, module: Module, theorems: Theorems, uids: Mapping[str, str], is_listed: bool
) -> Iterator[str]:
    """`uids` are those of the module's cards, by name."""
    if not (library := checkout.libraries.get(module.library)):
        yield f"the lakefile has no library {module.library}"
        return
    file = library.folder / module_file(module.name)
    source = Source(read_source(checkout.root, str(file)), (checkout.root / file).parent)
    starts = [0, *accumulate(len(line) + 1 for line in source.text.split("\n"))]
    ends = {name: starts[each.end[0] - 1] + each.end[1] for name, each in theorems.items() if each.end}
    if line := source.difference(module.stub, {uids[name]: ends[name] for name in uids.keys() & ends.keys()}):
        yield f"its stub, with the proofs put back, differs from line {line} of {file}"
    for name, each in theorems.items():
        if is_listed and each.named_at and name not in uids:
            at = starts[each.named_at[0] - 1] + each.named_at[1]
            if source.text[max(0, at - 80) : at].split()[-1:] in (["theorem"], ["lemma"]):
                yield f"its source has the theorem {name}, which is no card"


def _command(checker: str, search_path: str) -> list[str]:
    with suppress(ValueError):
        program, *words = shlex.split(checker)
        program = str(Path(program).expanduser()) if program.startswith("~") else program
        if found := shutil.which(program, path=search_path):
            return [str(Path(found).absolute()), *words]
    raise InputError(f"There is no command {checker!r} to check the modules with.")


def _lake_check(checkout: Checkout, axioms: set[str], result: Result) -> None:
    """It takes the project's default targets as a whole, and allows the standard axioms alone."""
    if (code := checkout.lake_check()) is None:
        result.notes.append("This toolchain has no `lake check`.")
    elif code == 0:
        result.notes.append("`lake check --paranoid` accepts the project's default targets.")
    elif code == 1 and axioms - STANDARD_AXIOMS:
        result.notes.append(
            "`lake check --paranoid` rejects the project, as it must with these axioms in it."
        )
    else:
        result.differences.append(
            f"`lake check --paranoid` ended with {code}, and did not accept the project"
        )


def _compare(
    dataset: Published, theorems: Mapping[str, Theorems], spoilt: Mapping[str, str], allowed: set[str]
) -> Result:
    """`spoilt` has, for each module in which nothing can be credited, the module that is at fault."""
    counts, drops = dataset.manifest.counts, dataset.drops()
    result = Result(0, 0, counts["credited"], counts["regraded"])
    for card in dataset.cards():
        drop, theorem = drops.get(card.uid, ""), theorems[card.module].get(card.name)
        if card.module in spoilt:
            objection = f"it needs {spoilt[card.module]}"
        elif theorem is None:
            objection = "Lean finds no such theorem"
        else:
            objection = " and ".join(
                f"it rests on {axiom}" for axiom in sorted(set(theorem.axioms) - allowed)
            )
        result.total += claims.is_counted(drop)
        result.credited += claims.is_counted(drop) and not objection
        if claims.is_credited(drop) and objection:
            result.differences.append(f"{label(card)} is credited in data/, but {objection}")
        elif (
            not objection
            and not claims.is_credited(drop)
            and (claims.is_counted(drop) or claims.rests_on_axiom(drop))
        ):
            result.differences.append(
                f"{label(card)} is dropped as {drop.partition(':')[0]}, but Lean accepts it"
            )
    return result


def independent(build: Build, dataset: Published, checkers: Sequence[str], cores: int) -> Result:
    stages_of(build).source(build)
    checkout, modules = Checkout(build, cores), {module.name: module for module in dataset.modules()}
    commands = [_command(checker, checkout.lean.search_path) for checker in ("leanchecker", *checkers)]
    listed = set(selected(checkout.modules(build.settings["libraries"]), **build.settings["modules"]))
    uids = defaultdict[str, dict[str, str]](dict)
    for card in dataset.cards():
        uids[card.module][card.name] = card.uid
    built, theorems = checkout.build(modules), defaultdict[str, dict[str, Theorem]](dict)
    for theorem in checkout.theorems(built):
        theorems[theorem.module][theorem.name] = theorem

    faults = [(name, "plain Lake does not build it") for name in modules if name not in built]
    names = [Path(command[0]).name for command in commands]
    for checker, command in zip(names, commands, strict=True):
        faults += [(name, f"{checker} refuses it") for name in sorted(checkout.refused_by(command, built))]
    for name in sorted(built):
        found = _against_source(checkout, modules[name], theorems[name], uids[name], name in listed)
        faults += [(name, fault) for fault in found]
    faulty = {name for name, _ in faults}
    spoilt = {name: min(below) for name in modules if (below := faulty & {name, *modules[name].closure})}
    allowed = set(build.settings["grading"]["axioms"]) - {"sorryAx"}
    result = _compare(dataset, theorems, spoilt, allowed)
    result.differences[:0] = [f"the module {name}: {fault}" for name, fault in faults]
    result.differences += [
        f"the module {name} is in the source, but not in data/" for name in sorted(listed - modules.keys())
    ]
    result.notes += [f"Lake built {len(built):,} modules, and {' and '.join(names)} replayed them."]
    result.notes += [f"The allowed axioms are {', '.join(sorted(allowed)) or 'none'}."]
    used = {axiom for some in theorems.values() for each in some.values() for axiom in each.axioms}
    _lake_check(checkout, used, result)
    return result
