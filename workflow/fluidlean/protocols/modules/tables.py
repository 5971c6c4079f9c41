"""The stage that writes the next data/ for a repository, and the re-grade's results."""

import shutil
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from fluidlean.core.build import Build
from fluidlean.core.errors import InputError
from fluidlean.core.files import read_json, write_json
from fluidlean.protocols import graph, kit
from fluidlean.protocols.modules import records, split
from fluidlean.protocols.modules.cards import Survey, survey
from fluidlean.protocols.modules.project import Project
from fluidlean.protocols.modules.tasks import tasks
from fluidlean.release import files


def _card_rows(build: Build, found: Survey, sides: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    heights = graph.heights(found.cites)
    for module in sorted(found.cards):
        record = records.read(build, module)
        prints = {constant["name"]: constant["fingerprint"] for constant in record.constants}
        for card in record.cards:
            uid = card["uid"]
            yield {
                "uid": uid,
                "name": card["name"],
                "module": module,
                "kind": card["kind"],
                "line": card["line"],
                "signature": card["signature"],
                "docstring": card["docstring"],
                "context": "\n".join(card["context"]),
                "fingerprint": prints[card["name"]],
                "meaning": found.meanings.of(module, card["name"]),
                "height": None if uid in found.failed else heights[uid],
                "cites": found.cites[uid],
                "proof_lines": card["proof"].strip().count("\n") + 1,
                "split": sides[module],
                "graded": uid not in found.drops,
            }


def _module_rows(
    build: Build, project: Project, found: Survey, sides: Mapping[str, str], closures: graph.Closures
) -> Iterator[dict[str, Any]]:
    for name, module in sorted(project.modules.items()):
        yield {
            "name": name,
            "library": module.library,
            "family": split.family(name, build.settings["split"]["variant_suffixes"]),
            "split": sides[name],
            "imports": module.imports,
            "external_imports": module.external,
            "closure": closures.of(name),
            "options": project.options[module.library],
            "stub": read_json(records.pristine_path(build, name))["stub"],
            "cards": found.cards[name],
        }


def run(build: Build) -> None:
    project, settings, staged = Project.load(build), build.settings, build.staged
    found = survey(build, project)
    if not found.cites:
        raise InputError(f"There is no theorem or lemma in {', '.join(settings['libraries'])}.")
    credited = sum(row["credited"] for row in found.verdicts)
    totals = {"credited": credited, "total": len(found.verdicts)}
    write_json(build.results / "regrade.json", totals | {"cards": found.verdicts})
    write_json(build.results / "timings.json", found.timings)

    graded, sides = found.graded(), split.sides(project.modules, settings["split"])
    closures = graph.Closures({name: module.imports for name, module in project.modules.items()})
    listed = [module for module in project.modules.values() if module.listed]
    table = pd.DataFrame(
        [(module.library, sides[module.name], len(graded[module.name])) for module in listed],
        index=[module.name for module in listed],
        columns=["library", "split", "n_cards"],
    )
    rows = tasks(table, {root: [root, *closures.of(root)] for root in settings["closures"]})
    kit.write_tasks(build, {task["id"]: task["modules"] for task in rows}, graded)

    shutil.rmtree(staged, ignore_errors=True)
    staged.mkdir(parents=True)
    files.write_rows(staged / "cards.json.gz", _card_rows(build, found, sides))
    files.write_rows(staged / "modules.json.gz", _module_rows(build, project, found, sides, closures))
    files.write_rows(staged / "tasks.json", rows)
    files.write_drops(staged / "drop_cards.txt", found.drops)
    members = {side: sorted(name for name in sides if sides[name] == side) for side in ("train", "test")}
    write_json(staged / "split.json", {"rule": split.RULE, **settings["split"], **members}, indent=1)
    counts = {
        "modules": len(project.modules),
        "cards": len(found.cites),
        "regraded": len(found.verdicts),
        "credited": credited,
        "dropped": len(found.drops),
        "tasks": len(rows),
        "module_tasks": sum(task["kind"] == "module" for task in rows),
    }
    source = read_json(build.work / "source.json")
    files.write_manifest(build, source["commit"], source["toolchain"], counts)
