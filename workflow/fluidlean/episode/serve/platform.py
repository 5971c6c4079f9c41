"""An episode on the OpenReward platform: one sandbox for the agent, and a second that it never touches."""

import asyncio
import os
import shlex
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from json import dumps
from typing import Any, get_args

from fastapi import HTTPException
from msgspec import Struct, json, to_builtins
from openreward import AsyncOpenReward, AsyncSandboxesAPI, SandboxSettings
from openreward.api.sandboxes.types import MachineSize

from fluidlean.episode.serve import sources
from fluidlean.episode.serve.catalog import Settings, Spec
from fluidlean.episode.serve.site import WORKSPACE, OpenSite
from fluidlean.grader.errors import Fault, FluidLeanError, InputError
from fluidlean.grader.records import Message
from fluidlean.grader.verdict import Verdict

KEY_VARIABLE = "OPENREWARD_API_KEY"
_UPLOAD, _FILES, _OUTPUT, _CACHE = (f"/tmp/fluidlean-{name}" for name in ("in", "files", "out", "cache"))
# The grader limits each module itself. This only ends a sandbox that hangs.
_GRADING_SECONDS = 24 * 3600
_BAD_INPUT = 2


class _CardVerdict(Struct):
    uid: str
    name: str
    module: str
    credited: bool
    reason: str = ""
    detail: str = ""
    messages: list[Message] = []


class _Error(Struct):
    module: str
    detail: str


class _Verdict(Struct):
    """A check's verdict comes out of the agent's sandbox, so even its shape is in doubt."""

    credited: int
    total: int
    cards: list[_CardVerdict]
    errors: list[_Error] = []


def sites(settings: Settings) -> OpenSite:
    environment, image = settings.environment, settings.image
    if not (environment and image):
        raise InputError("--hosted needs serve.environment and serve.image in the config. Build with them.")
    size: Any = f"{settings.cpus}:{settings.memory_gb}"
    if size not in get_args(MachineSize):
        offered = ", ".join(name for name in get_args(MachineSize) if ":" in name)
        raise InputError(f"serve.cpus and serve.memory_gb ask for {size}. The platform offers {offered}.")
    os.environ.setdefault("OPENREWARD_DISABLE_UPDATE_CHECK", "1")

    def open_site(spec: Spec, secrets: Mapping[str, str]) -> PlatformSite:
        key = os.environ.get(KEY_VARIABLE) or secrets.get("api_key")
        if not key:
            raise HTTPException(400, "A hosted episode needs an OpenReward API key.")
        sandbox = SandboxSettings(
            environment=environment,
            image=image.replace("{corpus}", spec.get("corpus", "")),
            machine_size=size,
            block_network=True,
            # In a container, Lean would size its pool by the host.
            env={"LEAN_NUM_THREADS": str(settings.cpus)},
        )
        return PlatformSite(spec["id"], key, lambda: AsyncOpenReward(api_key=key).sandbox(sandbox))

    return open_site


class PlatformSite:
    def __init__(self, task_id: str, api_key: str, new_sandbox: Callable[[], AsyncSandboxesAPI]) -> None:
        self.api_key, self.sandbox = api_key, new_sandbox()
        self._task_id, self._new_sandbox = task_id, new_sandbox
        self._pristine: AsyncSandboxesAPI | None = None
        # Its commands share their files, and `search` is not an exclusive tool.
        self._turn = asyncio.Lock()

    async def start(self) -> None:
        await self.sandbox.start()
        await self._fluidlean(self.sandbox, "workspace", WORKSPACE)

    async def stop(self) -> None:
        await asyncio.gather(self.sandbox.stop(), self._drop_pristine())

    async def check(self, modules: list[str] | None) -> Verdict:
        with _as_fault():
            return await self._grade(self.sandbox, WORKSPACE, *(f"--module={name}" for name in modules or ()))

    async def submit(self) -> Verdict:
        with _as_fault():
            await self.sandbox.check_run(f"cd {WORKSPACE} && {sources.PACK} {_UPLOAD}")
            archive = await asyncio.to_thread(sources.repack, await self.sandbox.download(_UPLOAD))
        async with self._second_sandbox() as pristine:
            await _upload(pristine, archive)
            await pristine.check_run(f"rm -rf {_FILES} && mkdir {_FILES} && tar -xzf {_UPLOAD} -C {_FILES}")
            return await self._grade(pristine, _FILES)

    async def card_prompt(self) -> str:
        async with self._second_sandbox() as pristine:
            return (await self._fluidlean(pristine, "prompt")).decode()

    async def probe(self, name: str, arguments: Mapping[str, object]) -> str:
        async with self._second_sandbox() as pristine:
            await _upload(pristine, dumps(arguments).encode())
            try:
                return (await self._fluidlean(pristine, "probe", name, stdin=_UPLOAD)).decode().rstrip()
            except InputError as error:
                return str(error).strip().removeprefix("error: ")

    async def grade_proof(self, proof: str) -> Verdict:
        async with self._second_sandbox() as pristine:
            await _upload(pristine, proof.encode(errors="surrogatepass"))
            return await self._grade(pristine, _UPLOAD)

    @asynccontextmanager
    async def _second_sandbox(self) -> AsyncIterator[AsyncSandboxesAPI]:
        """Starts on first use and keeps its cache for the episode. After a fault, a new one starts."""
        async with self._turn:
            try:
                with _as_fault():
                    if self._pristine is None:
                        self._pristine = self._new_sandbox()
                        await self._pristine.start()
                    yield self._pristine
            except FluidLeanError as error:
                await self._drop_pristine()
                # All its input is ours, so an unknown task means that the image is from another build.
                raise Fault(str(error)) from error

    async def _drop_pristine(self) -> None:
        pristine, self._pristine = self._pristine, None
        if pristine:
            await pristine.stop()

    async def _grade(self, sandbox: AsyncSandboxesAPI, path: str, *options: str) -> Verdict:
        printed = await self._fluidlean(sandbox, "grade", f"--cache={_CACHE}", *options, path)
        verdict, checked = json.decode(printed), to_builtins(json.decode(printed, type=_Verdict))
        cards = [whole | known for whole, known in zip(verdict["cards"], checked["cards"], strict=True)]
        return {**verdict, **checked, "cards": cards}

    async def _fluidlean(
        self, sandbox: AsyncSandboxesAPI, command: str, *arguments: str, stdin: str = "/dev/null"
    ) -> bytes:
        """The output goes through a file, since the platform cuts a command's output short."""
        line = shlex.join(["fluidlean", command, f"--task={self._task_id}", *arguments])
        errors, code = await sandbox.run(f"{line} < {stdin} > {_OUTPUT}", timeout=_GRADING_SECONDS)
        if code == _BAD_INPUT:
            raise InputError(errors)
        if code:
            raise Fault(f"`fluidlean {command}` exited with {code}: {errors}")
        return await sandbox.download(_OUTPUT)


async def _upload(sandbox: AsyncSandboxesAPI, content: bytes) -> None:
    with tempfile.NamedTemporaryFile() as file:
        file.write(content)
        file.flush()
        await sandbox.upload_from(file.name, _UPLOAD)


@contextmanager
def _as_fault() -> Iterator[None]:
    """The SDK's failures share no base class: they are its own, aiohttp's and RuntimeError."""
    try:
        yield
    except FluidLeanError:
        raise
    except Exception as error:
        raise Fault(f"{type(error).__name__}: {error}") from error
