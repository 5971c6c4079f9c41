"""Copies a corpus's outside modules into a few large files, since a fork pays for each file that is mapped.

The copies only save time: without them, Lean reads each module's own files.
"""

import shutil
import sys
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from fluidlean.core import locks, machine, store
from fluidlean.core.pool import WorkerPool
from fluidlean.grader import tool
from fluidlean.grader.errors import Fault
from fluidlean.grader.kit import Kit
from fluidlean.grader.pristine import module_file
from fluidlean.grader.records import Header, Imports
from fluidlean.grader.shared_imports import largest_import
from fluidlean.grader.tool import Killed, Runtime, ServerState

# With fewer outside modules the copies would save little. `import Lean` brings about 2,300.
FEWEST_MODULES = 3000
# The modules in one file, and the memory that writing it may take.
MODULES_IN_ONE, WRITER_MB = 100, 2000
# The size of a module's copy, and the share of the disk's free space that all of them may take.
MODULE_BYTES, DISK_SHARE = 600_000, 0.25
# Bundles that no process holds are deleted after this long without use.
KEPT_SECONDS = 24 * 3600


def _stamps(runtime: Runtime, modules: list[str]) -> Iterator[tuple[str, int, int]]:
    """Each module's size, and its time of change, which no copy or archive can set back."""
    folders = tool.search_path(runtime)
    # As for Lean, a module is in the first folder that has its root.
    homes = {top.name: folder for folder in reversed(folders) for top in folder.glob("*")}
    for name in modules:
        file = module_file(name, ".olean")
        found = (homes.get(file.parts[0], folders[-1]) / file).stat()
        yield name, found.st_size, found.st_ctime_ns


def _write(runtime: Runtime, modules: list[str], folder: Path, cores: int) -> None:
    def write(start: int) -> None:
        request = str(folder / str(start)), modules[start : start + MODULES_IN_ONE]
        tool.run(runtime, "bundle", request, writable=[folder])

    if (needed := MODULE_BYTES * len(modules) / DISK_SHARE) > shutil.disk_usage(folder).free:
        raise Fault(f"They are written only where {needed / 1e9:.1f} GB are free.")
    print(f"Bundling {len(modules):,} imported modules in {folder.parent}.", file=sys.stderr, flush=True)
    with WorkerPool(min(cores, machine.memory_mb() // WRITER_MB), tool.close) as pool:
        pool.map(write, range(0, len(modules), MODULES_IN_ONE))


def _loads_alike(runtime: Runtime, module: str, folder: Path) -> bool:
    """The loader follows Lean's private code, which another version of Lean may have changed."""

    def digest(bundles: str | None) -> object:
        imports = Imports(Header(False, [f"import {module}"]), True, None, bundles=bundles)
        try:
            return tool.call(ServerState(runtime, imports), "digest-imports", {})[0]
        except Killed:
            raise
        except Fault:
            return None
        finally:
            tool.close(imports=imports)

    return (ours := digest(str(folder))) is not None and ours == digest(None)


def attach(kit: Kit, cache: Path, cores: int) -> None:
    """Has the kit's fork servers load from bundles, which are written unless `cache` has them."""
    modules = [name for name, _, _ in kit.outside if name not in kit.imports]
    if len(modules) < FEWEST_MODULES:
        return
    runtime = kit.runtime(False)
    runtime = replace(runtime, lean_path=runtime.lean_path[1:], confined=False)
    kept = store.Store(cache / "store" / "bundles")

    def fill(folder: Path) -> None:
        try:
            _write(runtime, modules, folder, cores)
            if not _loads_alike(runtime, largest_import(kit), folder):
                print("This Lean does not load them rightly, so they are not used.", file=sys.stderr)
                for file in folder.iterdir():
                    file.unlink()
        except BaseException:
            shutil.rmtree(folder)
            raise

    try:
        key = store.key(__name__, kit.settings["toolchain"], [*_stamps(runtime, modules)])
        with suppress(OSError):  # The cache may be read-only.
            kept.evict(keep=[key], unused_for=KEPT_SECONDS)
        folder = kept.folder(key, fill)
        weakref.finalize(kit, locks.hold(folder).close)
        kit.bundles = folder
    except (Fault, OSError) as error:
        print(f"Grading is slower, since {cache} cannot keep bundles. {error}", file=sys.stderr)
