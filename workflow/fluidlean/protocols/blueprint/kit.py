"""Puts together the kit that ships: for each corpus, only the modules that made it into the dataset."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from fluidlean.core.build import Build
from fluidlean.core.files import write_json
from fluidlean.grader.blueprint.corpus import slug_of
from fluidlean.grader.pristine import PLACEHOLDER_MODULE, compiled_files
from fluidlean.protocols.blueprint import stubs
from fluidlean.protocols.blueprint.survey import Survey
from fluidlean.protocols.blueprint.tasks import Plan


def _assemble_part(found: Survey, plan: Plan, withdrawn: set[str], root: Path) -> None:
    source = found.kit.root
    shutil.copytree(source / "workspace", root / "workspace", symlinks=True, copy_function=os.link)
    compiled = [
        file for name in (PLACEHOLDER_MODULE, *found.rows) for file in compiled_files(source / "lib", name)
    ]
    records = [source / "kit.json", *(source / "modules" / f"{name}.json" for name in found.rows)]
    for file in [*records, *compiled]:
        target = root / file.relative_to(source)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.hardlink_to(file)
    stubs.write_scope(root, found.graph)
    roots = [slug_of(each.module) for each in plan.roots[found.name]]
    stubs.write_tasks(
        root, found.graded(), roots=roots, citable=map(slug_of, found.citable), withdrawn=withdrawn
    )


def assemble(build: Build, surveys: Sequence[Survey], plan: Plan, withdrawn: set[str]) -> None:
    shutil.rmtree(build.kit, ignore_errors=True)
    for found in surveys:
        _assemble_part(found, plan, withdrawn, build.kit / "corpora" / found.name)
    shared = {key: surveys[0].kit.settings[key] for key in ("version", "protocol", "toolchain", "limits")}
    write_json(build.kit / "kit.json", shared | {"corpora": [found.name for found in surveys]}, indent=1)
    write_json(
        build.work / "workspace.json", {each.name: each.kit.settings["environment"] for each in surveys}
    )
