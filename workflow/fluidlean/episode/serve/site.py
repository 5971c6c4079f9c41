"""Where an episode runs: on this machine, or on the platform."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from fluidlean.episode.serve.catalog import Spec
from fluidlean.grader.verdict import Verdict

WORKSPACE, PAPERS = "/workspace", "/papers"


class Site(Protocol):
    """One episode's sandboxes. A single-card task has no workspace, and its site is never started."""

    # The session's own key for the platform, if it has one.
    api_key: str
    # The agent's sandbox, with the `run`, `check_run` and `download` that the SDK's toolsets call.
    sandbox: Any

    async def start(self) -> None: ...
    async def stop(self) -> None: ...
    async def check(self, modules: list[str] | None) -> Verdict: ...
    async def submit(self) -> Verdict: ...
    async def card_prompt(self) -> str: ...
    async def probe(self, name: str, arguments: Mapping[str, object]) -> str:
        """Runs one of the tools of prompts/probe.py."""

    async def grade_proof(self, proof: str) -> Verdict: ...


# From a task and the session's secrets.
OpenSite = Callable[[Spec, Mapping[str, str]], Site]
