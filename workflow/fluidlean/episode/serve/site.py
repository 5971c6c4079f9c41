"""Where an episode runs: on this machine, or on the platform."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from fluidlean.episode.results import Verdict

WORKSPACE = "/workspace"
PAPERS = "/papers"

# A task as the server lists it.
Spec = dict[str, Any]


class Site(Protocol):
    """One episode's sandboxes."""

    @property
    def api_key(self) -> str:
        """The session's own key for the platform, if it has one."""

    @property
    def sandbox(self) -> Any:
        """The agent's sandbox, with the `run`, `check_run` and `download` that the SDK's toolsets call."""

    async def start(self) -> None:
        """Gives the agent its workspace. A single-card task has none, and is never started."""

    async def stop(self) -> None: ...

    async def check(self, modules: list[str] | None) -> Verdict: ...

    async def submit(self) -> Verdict: ...

    async def card_prompt(self) -> str: ...

    async def search(self, query: str, limit: int) -> str: ...

    async def grade_proof(self, proof: str) -> Verdict: ...


# From a task and the session's secrets.
OpenSite = Callable[[Spec, Mapping[str, str]], Site]
