"""Writes an agent's workspace: a copy of the prebuilt Lake project, and SCOPE.md."""

import shutil
from pathlib import Path

from fluidlean.briefing import blueprint as brief
from fluidlean.briefing.prompt import scope
from fluidlean.core.errors import Fault, InputError
from fluidlean.grader.kit import Kit


def copy_project(project: Path, out: Path) -> None:
    """Real copies: through a hard link, the agent could write to the pristine files."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} already exists and is not an empty folder. Nothing was written.")
    if not project.is_dir():
        raise Fault(f"{project} is missing. Run the build again to restore it.")
    # Entry by entry, because a mounted `out` may be writable and yet refuse a change of its own mode.
    out.mkdir(parents=True, exist_ok=True)
    for entry in project.iterdir():
        if entry.is_dir():
            shutil.copytree(entry, out / entry.name, symlinks=True)
        else:
            shutil.copy2(entry, out)
    packages = out / ".lake" / "packages"
    if packages.is_symlink():
        packages.unlink()
        packages.symlink_to((project / ".lake" / "packages").resolve())


def write_workspace(kit: Kit, task_id: str, out: Path) -> None:
    kit = kit.part(task_id)
    task = kit.task(task_id)
    copy_project(kit.root / "workspace", out)
    if kit.protocol == "blueprint":
        brief.furnish(kit, task_id, kit.scope(task_id), out)
    else:
        (out / "SCOPE.md").write_text(scope(kit, task), encoding="utf-8")
