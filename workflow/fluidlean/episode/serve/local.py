"""An episode on this machine: a folder for the agent, and a bubblewrap shell that sees little else."""

import asyncio
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from fluidlean.briefing.prompt import card_prompt
from fluidlean.core.errors import Fault
from fluidlean.episode.results import Verdict
from fluidlean.episode.serve import view
from fluidlean.episode.serve.shell import Shell
from fluidlean.episode.serve.site import OpenSite, Spec
from fluidlean.grader import sandbox
from fluidlean.grader.kit import CARD_TASK, Kit
from fluidlean.scoring.grade import grade, grade_proof, workers
from fluidlean.scoring.open import open_kit


def sites(dir: Path, settings: Mapping[str, Any]) -> OpenSite:
    kit = open_kit(dir)
    try:
        for part in kit.parts():
            runtime = part.runtime(sandboxed=True)
            assert runtime.bwrap
            sandbox.probe(runtime.bwrap, runtime.prefix)
    except Fault as error:
        cause = str(error).replace(sandbox.ADVICE, "")
        raise Fault(f"{cause}Local episodes need bubblewrap, and unprivileged user namespaces.") from None
    # On an overloaded machine, an honest proof would run into the grader's limit on time.
    turns = asyncio.Semaphore(workers(kit))
    return lambda spec, secrets: LocalSite(dir, kit, spec, settings, turns)


class LocalSite:
    api_key = ""

    def __init__(
        self, dir: Path, kit: Kit, spec: Spec, settings: Mapping[str, Any], turns: asyncio.Semaphore
    ) -> None:
        self._kit, self._task_id, self._turns = kit, spec["id"], turns
        self._verdicts: dict[str, Any] = {}
        self._folder = tempfile.TemporaryDirectory(prefix="fluidlean-episode-", ignore_cleanup_errors=True)
        self._workspace, scratch = Path(self._folder.name) / "workspace", Path(self._folder.name) / "tmp"
        scratch.mkdir()
        words = view.command(dir, kit.part(self._task_id), self._workspace, scratch, settings["cpus"])
        self.sandbox = Shell(words, settings["memory_gb"])
        self._writing: asyncio.Future[None] | None = None

    async def start(self) -> None:
        write = asyncio.to_thread(view.furnish, self._kit, self._task_id, self._workspace)
        self._writing = asyncio.ensure_future(write)
        await asyncio.shield(self._writing)

    async def stop(self) -> None:
        if self._writing:
            # A client may leave during the copy, whose thread would then bring the folder back.
            await asyncio.wait([self._writing])
        await self.sandbox.stop()
        await asyncio.to_thread(self._folder.cleanup)

    async def check(self, modules: list[str] | None) -> Verdict:
        return await self._in_turn(partial(grade, self._kit, self._task_id, self._workspace, modules=modules))

    async def submit(self) -> Verdict:
        return await self.check(None)

    async def card_prompt(self) -> str:
        return await asyncio.to_thread(card_prompt, self._kit, self._task_id.removeprefix(CARD_TASK))

    async def grade_proof(self, proof: str) -> Verdict:
        return await self._in_turn(partial(grade_proof, self._kit, self._task_id, proof))

    async def _in_turn(self, grading: Callable[..., Verdict]) -> Verdict:
        async with self._turns:
            return await asyncio.to_thread(grading, cache=self._verdicts)
