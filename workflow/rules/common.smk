"""What every rule shares: the settings, the folder's lock, and how a stage is run."""

import os
import shlex
import sys
from pathlib import Path

import yaml

from fluidlean.pipeline import config as configs
from fluidlean.pipeline import launch
from fluidlean.core import locks
from fluidlean.pipeline import markers
from fluidlean.pipeline import progress
from fluidlean.core import shipped
from fluidlean.pipeline import stage as stages
from fluidlean.core.build import Build
from fluidlean.core.errors import InputError
from fluidlean.core.files import key_of
from fluidlean.grader.tool import MB
from fluidlean.core.shipped import code

LAUNCHED = locks.HELD in os.environ

if workflow.is_main_process:
    chosen = os.environ.get(launch.CONFIG) or [shipped.HOME / "config" / "config.yaml", *workflow.overwrite_configfiles][-1]
    overrides = dict(workflow.config_settings.config)
    if isinstance(overrides.get("jobs"), dict):
        # Snakemake leaves nested values of --config as text. The Slurm profile sets these numbers.
        overrides["jobs"] = {name: yaml.safe_load(str(value)) for name, value in overrides["jobs"].items()}
    try:
        settings = configs.load(Path(chosen), overrides)
        held = LAUNCHED or locks.hold_folder(Path.cwd())
    except InputError as error:
        raise WorkflowError(str(error)) from None
    started_in = Path(os.environ.get(launch.STARTED_IN, workflow.workdir_init))
    BUILD = Build(Path.cwd(), settings, Path(chosen).resolve().parent, started_in)
    markers.forget_broken(BUILD)
else:
    BUILD = Build.open(Path.cwd())

JOBS = BUILD.settings["jobs"]

if workflow.is_main_process and workflow.local_exec and "mem_mb" not in workflow.global_resources:
    workflow.register_resource("mem_mb", os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // MB * 9 // 10)


# On a cluster these stay on the submitting node, because they need the network or take seconds.
localrules: report, gate, papers, images

if BUILD.settings["protocol"] == "blueprint":

    localrules: sources, environments

else:

    localrules: clone, toolchain, project, names


def key(*sections):
    """Changes with these sections of the config."""
    return key_of([BUILD.settings.get(section) for section in sections])


def stage(function, *arguments):
    """The command that runs `function` of the package, with its output in the rule's log."""
    python = shlex.quote(sys.executable).replace("{", "{{").replace("}", "}}")
    return f"{python} -P -m fluidlean.stage {{log:q}} {function} {' '.join(arguments)} > {{log:q}} 2>&1"


def memory(processes=None):
    """Memory for that many Lean processes, by default one for each thread, and more at each retry."""
    return lambda wildcards, threads, attempt: JOBS["memory_mb"] * (processes or threads) * attempt


def all_cores(wildcards):
    """For a stage that runs one Lean in each thread: as many as the cores and the memory allow."""
    if not workflow.local_exec or "mem_mb" not in workflow.global_resources:
        return JOBS["large_module_threads"]
    return max(1, min(workflow.cores, workflow.global_resources["mem_mb"].value // JOBS["memory_mb"]))


onstart:
    BUILD.save()
    stages.clear_failures(BUILD.root)


onsuccess:
    if not LAUNCHED and markers.holds(BUILD, "published.json"):
        print(progress.summary(BUILD.root))


onerror:
    if not LAUNCHED and (failure := stages.first_failure(BUILD.root)):
        print(f"error: {failure}", file=sys.stderr)
