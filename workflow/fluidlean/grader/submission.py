"""Takes one source file from a workspace, and nothing else: no link, no device, no build product."""

import os
import stat
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

from fluidlean.grader.tool import MB, Limits
from fluidlean.grader.verdict import FileRefused


def decode(data: bytes) -> str:
    """Source text as Lean sees it."""
    return data.decode("utf-8-sig").replace("\r\n", "\n")


def accept(data: bytes, what: object, limits: Limits, own: int = 0) -> str:
    """`own` is the size of the stub, which the limit must leave room for."""
    if len(data) > max(limits.source_mb * MB, 2 * own):
        raise FileRefused("too_large", f"{what} is larger than {limits.source_mb:g} MB")
    try:
        return decode(data)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FileRefused("not_utf8", f"line {line} of {what} is not UTF-8") from None


def read(workspace: Path, file: PurePosixPath, limits: Limits, own: int = 0) -> str:
    """Opens one component at a time, so that a link put in meanwhile is not followed either."""
    with ExitStack() as stack:
        descriptor = os.open(workspace, os.O_RDONLY | os.O_DIRECTORY)
        stack.callback(os.close, descriptor)
        try:
            for part in file.parts:
                descriptor = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
                stack.callback(os.close, descriptor)
        except OSError:
            raise FileRefused("missing_file", f"{file} is missing, unreadable or behind a link") from None
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise FileRefused("missing_file", f"{file} is not a regular file")
        with os.fdopen(descriptor, "rb", closefd=False) as stream:
            return accept(stream.read(int(limits.source_mb * MB) + 2 * own + 1), file, limits, own)
