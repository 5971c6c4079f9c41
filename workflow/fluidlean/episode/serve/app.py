"""Puts the server together and runs it."""

import asyncio
import logging
import os
import signal
import socket
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import uvicorn
from openreward.environments import Server
from starlette.types import ASGIApp

from fluidlean.core.files import sha256_of
from fluidlean.episode.serve import catalog, local, platform
from fluidlean.episode.serve.batch import Scoring
from fluidlean.episode.serve.environments import environments
from fluidlean.episode.serve.stream import keeping_spaces
from fluidlean.scoring.batch import Grader

# Each grading holds a thread for minutes. With asyncio's few, it would stall every other episode.
_THREADS = 1024
# For the calls that are under way when the server is told to stop.
_GRACE_SECONDS = 5


@contextmanager
def create(dir: Path, *, hosted: bool, cores: int | None, max_rows: int) -> Iterator[ASGIApp]:
    dataset = catalog.load(dir)
    settings = dataset.settings
    if settings["search_cutoff"] and not hosted and not os.environ.get("OPENREWARD_API_KEY"):
        print("OPENREWARD_API_KEY is not set, so web_search and web_fetch will refuse.", file=sys.stderr)
    with ExitStack() as stack:
        if hosted:
            open_site, grader = platform.sites(settings), None
        else:
            # All temporary files go in one folder, so that none is left of work that is cut short.
            folder = tempfile.TemporaryDirectory(prefix="fluidlean-serve-", ignore_cleanup_errors=True)
            stack.callback(setattr, tempfile, "tempdir", tempfile.tempdir)
            tempfile.tempdir = stack.enter_context(folder)
            open_site = stack.enter_context(local.sites(dir, settings, cores))
            grader = stack.enter_context(Grader(dir, cores))
        app = keeping_spaces(Server(environments(dataset, open_site)).app)
        yield Scoring(app, grader, sha256_of(dir / "data" / "manifest.json"), max_rows)


def run(app: ASGIApp, listener: socket.socket) -> None:
    """In place of the SDK's `Server.run`, which also asks a package registry for newer versions.

    After Ctrl-C or SIGTERM it returns without waiting for the threads that grade.
    """
    config = uvicorn.Config(
        app, log_level="warning", timeout_keep_alive=60, timeout_graceful_shutdown=_GRACE_SECONDS
    )

    class Stopping(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            logging.disable()  # Each call that is cut short would be logged with a traceback.
            await super().shutdown(sockets)

    # Uvicorn raises the signal again when it has stopped, and more may come during the cleaning up.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))
    loop.run_until_complete(Stopping(config).serve([listener]))
    if tasks := asyncio.all_tasks(loop):
        for task in tasks:
            task.cancel()  # This kills the agents' commands.
        loop.run_until_complete(asyncio.wait(tasks, timeout=_GRACE_SECONDS))
