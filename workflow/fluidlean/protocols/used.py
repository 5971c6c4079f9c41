"""Which files of a toolchain and of the dependencies a build rests on."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from fluidlean.core.build import Written
from fluidlean.toolchain.toolchain import Toolchain


def of_toolchain(toolchain: Toolchain) -> list[Path]:
    programs = [toolchain.prefix / "bin" / "lean", toolchain.tool, toolchain.bwrap]
    return [*filter(None, programs), toolchain.placeholder]


def sources(project: Path) -> Iterator[Path]:
    """A Lake project's files, without git's and Lake's own, which any later call of theirs may rewrite."""
    for folder, folders, files in os.walk(project):
        folders[:] = [name for name in folders if name not in (".git", ".lake")]
        yield from (Path(folder, name) for name in files)


def of_dependencies(packages: Path | None, lean_path: Iterable[Path]) -> Written:
    if packages is None:
        return Written()
    compiled = (
        Path(folder, name)
        for library in lean_path
        for folder, _, files in os.walk(library)
        for name in files
        if not name.endswith(".hash")
    )
    return Written([*sources(packages), *compiled], [packages.parent])
