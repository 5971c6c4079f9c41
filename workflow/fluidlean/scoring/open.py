"""Opens a dataset for grading on this machine, whichever machine and whichever FluidLean built it."""

import os
import shutil
import sys
from contextlib import redirect_stdout
from pathlib import Path

from fluidlean.core import machine
from fluidlean.core.build import user_cache
from fluidlean.core.code import tool_source
from fluidlean.grader import bundles
from fluidlean.grader.errors import Fault, InputError
from fluidlean.grader.kit import KIT_VERSION, Kit
from fluidlean.scoring.card_facts import facts_of

PACKAGES_LINK = "workspace/.lake/packages"


def runnable_kit(dir: str | os.PathLike[str], *, sandbox: bool = True) -> Kit:
    """The kit of a build's folder or a pack. What it lacks here goes into the cache, and never into `dir`."""
    kit = Kit.open(Path(dir))
    facts_of(kit)
    for part in kit.parts():
        require_dependencies(part)
        if not _runnable(part, sandbox):
            part.settings |= _provide(part, sandbox)
    return kit


def open_kit(dir: str | os.PathLike[str], *, sandbox: bool = True) -> Kit:
    """A runnable kit with its bundles, for grading. An image is used once, and has no cache for them."""
    kit = runnable_kit(dir, sandbox=sandbox)
    if tool_source():
        for part in kit.parts():
            bundles.attach(part, _cache(part), machine.cores())
    return kit


def require_dependencies(kit: Kit) -> None:
    if missing := [path for path in map(kit.path, kit.settings["lean_path"]) if not path.is_dir()]:
        raise Fault(
            f"A compiled dependency of the dataset is missing: {missing[0]}. In a build's folder, run "
            "`fluidlean build` again to install it. A pack holds its dependencies: copy it again, whole."
        )


def _runnable(kit: Kit, sandbox: bool) -> bool:
    settings = kit.settings
    needed = [f"{settings['prefix']}/bin/lean", settings["tool"]]
    if sandbox and not shutil.which("bwrap"):
        needed.append(settings["bwrap"])
    return (
        settings["version"] == KIT_VERSION
        and all(text and os.access(kit.path(text), os.X_OK) for text in needed)
        and tool_source() in (None, settings.get("tool_source"))
    )


def _cache(kit: Kit) -> Path:
    """The one that the build used, which has its Lean, unless that is gone or the user names another."""
    tool = Path(kit.settings["tool"])
    if tool.is_absolute() and tool.match("tools/*/*/*") and not os.environ.get("FLUIDLEAN_CACHE"):
        used = tool.parents[3]
        if os.access(used / "tools", os.W_OK):
            return used
    return user_cache()


def _provide(kit: Kit, sandbox: bool) -> dict[str, str | None]:
    name = kit.settings["toolchain"]
    try:
        from fluidlean.toolchain.toolchain import prepare

        with redirect_stdout(sys.stderr):
            found = prepare(name, _cache(kit), sandbox)
    except ImportError as error:
        raise Fault(
            f"{kit.root} needs Lean ({name}), bubblewrap and FluidLean's tool, and one is missing here. "
            f"Install FluidLean whole, with `pip install .` in a clone, and it will set them up. ({error})"
        ) from None
    except InputError as error:
        raise Fault(str(error)) from None
    bwrap = str(found.bwrap) if found.bwrap else None
    return {"prefix": str(found.prefix), "tool": str(found.tool), "bwrap": bwrap}
