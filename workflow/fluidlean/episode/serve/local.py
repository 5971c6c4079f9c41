"""An episode on this machine: a folder for the agent, and a bubblewrap shell that sees little else."""

import asyncio
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from fluidlean.core.pool import WorkerPool
from fluidlean.core.store import MemoryStore
from fluidlean.episode.serve.catalog import Settings
from fluidlean.episode.serve.platform import KEY_VARIABLE
from fluidlean.episode.serve.shell import Shell
from fluidlean.episode.serve.site import OpenSite
from fluidlean.episode.serve.view import View
from fluidlean.grader import tool
from fluidlean.grader.verdict import Verdict
from fluidlean.prompts.probe import Probe
from fluidlean.prompts.prompt import task_prompt
from fluidlean.scoring.grade import grade, grade_proof, workers
from fluidlean.scoring.open import open_kit

T = TypeVar("T")
_UNCAPPED = (
    "This machine cannot cap the processes of an agent's shell: Linux does so from 5.14, and not "
    "for root. Run the server as another user, or in a cgroup with pids.max."
)


@contextmanager
def sites(dir: Path, settings: Settings, cores: int | None = None) -> Iterator[OpenSite]:
    kit = open_kit(dir)
    views = {part.corpus: View(dir, part, settings) for part in kit.parts()}
    if not all(view.caps_processes() for view in views.values()):
        print(_UNCAPPED, file=sys.stderr)
    if settings.search_cutoff and not os.environ.get(KEY_VARIABLE):
        print(f"{KEY_VARIABLE} is not set, so web_search and web_fetch will refuse.", file=sys.stderr)
    # On an overloaded machine, an honest proof would run into the grader's limit on time.
    with WorkerPool(min(workers(kit), cores or workers(kit)), tool.close) as pool:
        yield lambda spec, secrets: LocalSite(views[spec.get("corpus", "")], spec["id"], pool)


class LocalSite:
    api_key = ""

    def __init__(self, view: View, task_id: str, pool: WorkerPool) -> None:
        self._view, self._kit, self._task_id, self._pool = view, view.kit, task_id, pool
        self._verdicts = MemoryStore()
        self._folder = tempfile.TemporaryDirectory(prefix="fluidlean-episode-", ignore_cleanup_errors=True)
        self.sandbox = Shell(view, Path(self._folder.name))
        self._writing: asyncio.Future[None] | None = None

    async def start(self) -> None:
        write = asyncio.to_thread(self._view.furnish, self._task_id, Path(self._folder.name))
        self._writing = asyncio.ensure_future(write)
        await asyncio.shield(self._writing)

    async def stop(self) -> None:
        if self._writing:
            # A client may leave during the copy, whose thread would then bring the folder back.
            await asyncio.wait([self._writing])
        await self.sandbox.stop()
        await asyncio.to_thread(self._folder.cleanup)

    async def check(self, modules: list[str] | None = None) -> Verdict:
        workspace = Path(self._folder.name, "workspace")
        return await self._graded(partial(grade, modules=modules, pool=self._pool), workspace)

    submit = check

    async def card_prompt(self) -> str:
        return await asyncio.to_thread(task_prompt, self._kit, self._task_id)

    async def probe(self, name: str, arguments: Mapping[str, object]) -> str:
        return await self._in_turn(lambda: Probe(self._kit, self._task_id).by_name()[name](**arguments))

    async def grade_proof(self, proof: str) -> Verdict:
        return await self._graded(grade_proof, proof)

    async def _graded(self, grading: Callable[..., Verdict], work: Path | str) -> Verdict:
        return await self._in_turn(partial(grading, self._kit, self._task_id, work, cache=self._verdicts))

    async def _in_turn(self, job: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._pool.submit(job, self._kit.task(self._task_id).modules[0]))
