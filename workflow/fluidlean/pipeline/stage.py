"""Runs one stage, and keeps what a failed one said."""

import importlib
import shutil
import traceback
from contextlib import suppress
from pathlib import Path

from fluidlean.core.build import Build
from fluidlean.core.errors import FluidLeanError, InputError
from fluidlean.core.files import read_json, write_json
from fluidlean.core.locks import hold_as_job


def _errors(root: Path) -> Path:
    return root / "build" / "errors"


def clear_failures(root: Path) -> None:
    shutil.rmtree(_errors(root), ignore_errors=True)


def first_failure(root: Path) -> str | None:
    """What the first stage to fail said, with the path of its log."""
    paths = sorted(_errors(root).glob("[!.]*"), key=lambda path: path.stat().st_mtime_ns)
    return next(("{message}\nLog: {log}".format(**read_json(path)) for path in paths), None)


def run(log: str, function: str, *arguments: str) -> int:
    build = Build.open(Path())
    failure = _errors(build.root) / f"{log.replace('/', '-')}.json"
    if failure.exists() and (earlier := read_json(failure))["final"]:
        print(earlier["message"])  # Snakemake is retrying, but more memory does not mend bad input.
        return 1
    module, name = function.split(":")
    try:
        with hold_as_job(build.root):
            getattr(importlib.import_module(f"fluidlean.{module}"), name)(build, *arguments)
    except Exception as error:
        expected = isinstance(error, FluidLeanError | OSError)
        message = str(error) if expected else f"FluidLean failed in {function}: {error!r}"
        with suppress(OSError):  # The disk may be full.
            final = isinstance(error, InputError)
            write_json(failure, {"message": message, "log": str(build.root / log), "final": final})
            print(message if expected else traceback.format_exc())
        return 1
    failure.unlink(missing_ok=True)
    return 0
