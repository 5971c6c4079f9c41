"""The two environments: tasks in a workspace, and single cards."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from functools import cache
from typing import Any, ClassVar

from fastapi import HTTPException
from msgspec.structs import asdict
from openreward.environments import Environment, JSONObject, TextBlock, ToolOutput, tool
from openreward.toolsets import BUILTIN_TOOLSETS, BackSearchToolset, CLIToolset
from openreward.web_service import WebServiceConfig
from pydantic import BaseModel, Field

from fluidlean.dataset.splits import SPLITS
from fluidlean.episode.ledger import MAX_SUBMITS, Grading, Ledger
from fluidlean.episode.results import Result
from fluidlean.episode.serve.catalog import Catalog, Spec
from fluidlean.episode.serve.site import PAPERS, WORKSPACE, OpenSite
from fluidlean.grader.errors import FluidLeanError, InputError
from fluidlean.grader.verdict import Verdict
from fluidlean.prompts.probe import LONGEST_QUERY
from fluidlean.prompts.search import MOST_RESULTS, RESULTS

_WORKSPACE_PROMPT = f"""\
Prove theorems in the Lean 4 project in {WORKSPACE}. Your task is {{id}}.
Start with SCOPE.md there: it lists the theorems to prove, called cards, where the proofs go, and the rules.

`search` finds the theorems that you may cite. The shell has no network. \
Papers that go with the project, if any, are in {PAPERS}.

Your score is the fraction of the cards that your last submit credits, so a lost card costs reward. \
You have {MAX_SUBMITS} submits. `check` grades as often as you like, and submits for you when it credits \
a new card, unless only one submit is left. The episode ends when every card is credited, after the last \
submit, or when you call `finish`."""

_CARD_PROMPT = f"""\
Try your proof with `check`, as often as you like: it submits a proof that it credits, unless only one \
of your {MAX_SUBMITS} submits is left. `goal`, `try`, `info` and `search` ask Lean. \
Call `finish` to give up."""


class Modules(BaseModel, extra="forbid"):
    modules: list[str] | None = Field(None, description="Modules in scope, such as A.B. Omit it for all.")


class Proof(BaseModel, extra="forbid"):
    proof: str = Field(description="The answer, in any form that the prompt allows, such as `:= by omega`.")


class Query(BaseModel, extra="forbid"):
    query: str = Field(
        max_length=LONGEST_QUERY, description="Words of a name, or a shape such as `_ * (_ + _) = _`."
    )
    limit: int = Field(RESULTS, ge=1, le=MOST_RESULTS, description="The most theorems to show.")


class Name(BaseModel, extra="forbid"):
    name: str


class Partial(BaseModel, extra="forbid"):
    proof: str = Field("", description="The first tactics of a proof. Omit it for the theorem's own goal.")


class Tactics(Partial):
    tactics: list[str] = Field(description="Each is tried by itself, after `proof`.")


def _blocking(grade: Callable[..., Coroutine[Any, Any, Verdict]], *arguments: object) -> Grading:
    """The ledger runs in a worker thread, and the sandboxes on the server's event loop."""
    loop = asyncio.get_running_loop()
    return lambda: asyncio.run_coroutine_threadsafe(grade(*arguments), loop).result()


class _Session(Environment):
    """What the two environments share. The SDK makes one instance for each episode."""

    datasets: ClassVar[Sequence[tuple[Catalog, OpenSite]]]

    def __init__(self, task_spec: JSONObject, secrets: dict[str, str]) -> None:
        super().__init__(task_spec)
        # Only the id, and the dataset among several, are taken from the client.
        task_id, named = str(task_spec.get("id")), task_spec.get("dataset") if self.datasets[1:] else None
        having = [
            (catalog, open_site)
            for catalog, open_site in self.datasets
            if task_id in self.specs(catalog) and named in (None, catalog.sha256)
        ]
        if not having:
            raise HTTPException(400, f"{self.name()} has no task with the id {task_id!r}.")
        if having[1:]:
            raise HTTPException(400, f"Several datasets have {task_id!r}. Give one's hash as `dataset`.")
        [(self.catalog, open_site)] = having
        self.spec = self.specs(self.catalog)[task_id]
        self.ledger = Ledger(self.spec["n_cards"])
        self.site = open_site(self.spec, secrets)

    @staticmethod
    def specs(catalog: Catalog) -> dict[str, Spec]:
        return catalog.tasks

    @classmethod
    def list_splits(cls) -> list[str]:
        return list(SPLITS)

    @classmethod
    def list_tasks(cls, split: str) -> list[JSONObject]:
        return [
            spec | ({"dataset": catalog.sha256} if cls.datasets[1:] else {})
            for catalog, _ in cls.datasets
            for spec in cls.specs(catalog).values()
            if split in spec["splits"]
        ]

    async def teardown(self) -> None:
        await self.site.stop()

    @tool(exclusive=True)
    def finish(self) -> ToolOutput:
        """End the episode. What the last submit banked stands, and nothing more is graded."""
        return self._output(self.ledger.finish())

    @tool
    def progress(self) -> ToolOutput:
        """Show the cards that the last submit banked, and the submits left."""
        progress = self.ledger.progress()
        return self._output(Result(0.0, progress.finished, progress.message))

    @tool
    async def search(self, params: Query) -> ToolOutput:
        """Find theorems that this task may cite, in the project and in the libraries that it imports."""
        return await self._probe("search", params)

    @tool
    async def info(self, params: Name) -> ToolOutput:
        """Show the type and docstring of a name, and a definition's body."""
        return await self._probe("info", params)

    async def _probe(self, name: str, params: BaseModel) -> ToolOutput:
        try:
            found, fault = await self.site.probe(name, params.model_dump()), False
        except FluidLeanError as error:
            found, fault = str(error), not isinstance(error, InputError)
        return self._output(Result(0.0, self.ledger.progress().finished, found, fault=fault))

    async def _play(self, move: Callable[..., Result], *gradings: Grading) -> ToolOutput:
        try:
            return self._output(await asyncio.to_thread(move, *gradings))
        except InputError as error:
            # The SDK's client gives up a session whose tool raises.
            return self._output(Result(0.0, False, str(error)))

    def _output(self, result: Result) -> ToolOutput:
        metadata = asdict(self.ledger.progress()) | {"submitted": result.submitted, "fault": result.fault}
        if result.verdict:
            metadata["cards"] = [c for c in result.verdict["cards"] if c.get("reason") != "placeholder"]
        blocks = [TextBlock(text=result.message)]
        return ToolOutput(blocks=blocks, metadata=metadata, reward=result.reward, finished=result.finished)


class _BackdatedWeb(BackSearchToolset):
    """The only web that an agent can get. It has the session's key where the server has none of its own."""

    def __init__(self, env: _Session) -> None:
        if not (cutoff := env.catalog.settings.search_cutoff):
            raise ValueError("This dataset has no serve.search_cutoff, so its agents get no web tools.")
        super().__init__(env, as_of=cutoff, config=WebServiceConfig.from_env({"api_key": env.site.api_key}))


class FluidLean(_Session):
    workspace_root = WORKSPACE

    def __init__(self, task_spec: JSONObject, secrets: dict[str, str]) -> None:
        super().__init__(task_spec, secrets)
        self.sandbox = self.site.sandbox

    async def setup(self) -> None:
        await self.site.start()

    def get_prompt(self) -> list[TextBlock]:
        return [TextBlock(text=_WORKSPACE_PROMPT.format_map(self.spec))]

    # Exclusive: no command of the agent's runs while its files are read.
    @tool(exclusive=True)
    async def check(self, params: Modules) -> ToolOutput:
        """Grade the workspace, or some modules of it, and show why each card is refused.

        If it credits a card that the last submit did not, it also submits the whole workspace and
        pays that reward. It never uses the last submit.
        """
        advise = _blocking(self.site.check, params.modules or None)
        return await self._play(self.ledger.check, advise, _blocking(self.site.submit))

    @tool(exclusive=True)
    async def submit(self) -> ToolOutput:
        """Grade every module in scope, and be paid the change in completion since the last submit."""
        return await self._play(self.ledger.submit, _blocking(self.site.submit))


class FluidProver(_Session):
    @staticmethod
    def specs(catalog: Catalog) -> dict[str, Spec]:
        return catalog.cards

    async def setup(self) -> None:
        # On the platform this starts a sandbox, and the client waits only for a slow setup.
        self.prompt = f"{_CARD_PROMPT}\n\n{await self.site.card_prompt()}"

    def get_prompt(self) -> list[TextBlock]:
        return [TextBlock(text=self.prompt)]

    @tool
    async def goal(self, params: Partial) -> ToolOutput:
        """Show the goals that are left after a partial proof, and the goal at each `sorry` in it."""
        return await self._probe("goal", params)

    @tool(exclusive=True)
    async def check(self, params: Proof) -> ToolOutput:
        """Grade a proof. One that is credited is also submitted, unless only one submit is left."""
        grade = cache(_blocking(self.site.grade_proof, params.proof))
        return await self._play(self.ledger.check, grade, grade)

    @tool(exclusive=True)
    async def submit(self, params: Proof) -> ToolOutput:
        """Grade a proof, and be paid 1 if it is credited."""
        return await self._play(self.ledger.submit, _blocking(self.site.grade_proof, params.proof))


async def _try(self: FluidProver, params: Tactics) -> ToolOutput:
    """Try several next tactics on one state, and show for each its goals or its error."""
    return await self._probe("try", params)


# A tool has its method's name, and Python allows no `def try`.
setattr(FluidProver, "try", tool(_try))


def environments(datasets: Sequence[tuple[Catalog, OpenSite]]) -> list[type[Environment]]:
    """The SDK serves classes, so a process has one set of datasets. The first environment is the default."""
    _Session.datasets = datasets
    has_web = all(catalog.settings.search_cutoff for catalog, _ in datasets)
    FluidLean.toolsets = [CLIToolset, _BackdatedWeb] if has_web else [CLIToolset]
    # A client may ask for any of these by name. As they come, they reach today's web, where the proofs are.
    for name in [name for name, toolset in BUILTIN_TOOLSETS.items() if hasattr(toolset, "web_search")]:
        BUILTIN_TOOLSETS[name] = _BackdatedWeb
    return [FluidLean, FluidProver]
