"""The stage that sets up each corpus's Lean and Mathlib, and starts its kit."""

import json
from pathlib import Path
from typing import Any

from fluidlean.core.build import Build
from fluidlean.core.files import key_of, key_of_files, reusable, write_json
from fluidlean.core.shipped import code
from fluidlean.grader.blueprint.corpus import AGENT_ROOT
from fluidlean.grader.kit import Kit
from fluidlean.grader.pristine import module_file
from fluidlean.protocols import kit
from fluidlean.protocols.blueprint.snapshot import Environment
from fluidlean.protocols.blueprint.sources import Sources, folder
from fluidlean.protocols.modules import workspace
from fluidlean.toolchain import dependencies as deps
from fluidlean.toolchain import source
from fluidlean.toolchain.toolchain import Toolchain, prepare


def kit_folder(build: Build, corpus: str) -> Path:
    return folder(build) / "corpora" / corpus


def _mathlib(build: Build, toolchain: Toolchain, revision: str) -> deps.Dependencies:
    """Through a project that requires it, which is kept so that Lake resolves the revision once."""
    if not revision:
        return deps.Dependencies(key_of(toolchain.name), None, [], [])
    url = source.address(build, build.settings["blueprint"]["mathlib"])
    project = folder(build) / "projects" / key_of(toolchain.name, url, revision)[:16]
    project.mkdir(parents=True, exist_ok=True)
    require = {"name": "mathlib", "git": url, "rev": revision}
    lines = ['name = "corpus"', "[[require]]"]
    lines += [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in require.items()]
    (project / "lakefile.toml").write_text("\n".join(lines) + "\n", encoding="utf-8")
    (project / "lean-toolchain").write_text(f"{toolchain.name}\n", encoding="utf-8")
    return deps.fetch(toolchain, project, build.root / "build" / "deps")


def start_kit(build: Build, root: Path, environment: Environment) -> Kit:
    """A kit with its settings, the placeholder and an empty Lake project, but no statement yet."""
    toolchain = prepare(environment.toolchain, build.cache, build.settings["grading"]["sandbox"])
    dependencies = _mathlib(build, toolchain, environment.mathlib_rev)
    options: dict[str, Any] = {
        "autoImplicit": False,
        "maxHeartbeats": build.settings["grading"]["max_heartbeats"],
    }
    settings = kit.start(build, root, toolchain, dependencies, ())
    key = key_of(toolchain.key, dependencies.key, options)
    write_json(
        root / "kit.json",
        settings | {"corpus": environment.name, "options": options, "environment": key},
        indent=1,
    )

    project, stamp = root / "workspace", root / "workspace.key"
    key = key_of(key, toolchain.name, key_of_files(code(*workspace.CODE, "protocols/blueprint/environments")))
    if not (project.exists() and reusable(stamp, key)):
        stamp.unlink(missing_ok=True)
        # The statements belong to no library, so Lake uses their .oleans as it does the toolchain's.
        workspace.write_project(project, toolchain, dependencies, {"P2M": ([f"{AGENT_ROOT}+"], options)})
        (project / module_file(f"{AGENT_ROOT}x")).parent.mkdir(parents=True)
        workspace.adopt(project, toolchain, root / "lib")
        write_json(stamp, {"key": key})
    return Kit(root)


def run(build: Build) -> None:
    """Lists the paths that the kits need, so that the stage runs again if one is deleted."""
    kits = [start_kit(build, kit_folder(build, each.name), each) for each in Sources.load(build).corpora]
    runtimes = [each.runtime(False) for each in kits]
    paths = {str(path) for runtime in runtimes for path in (runtime.prefix, runtime.tool, *runtime.lean_path)}
    write_json(folder(build) / "environments.json", sorted(paths))
