"""`fluidlean.RemoteGrader`: `Grader`'s interface, over the routes of one or more servers."""

import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

import requests

from fluidlean.episode.routing import Full, Node, RoutedGrader, Unreachable
from fluidlean.episode.serve import DATASET_HEADER, FULL, HOSTED, TOO_LARGE, token_of_environment
from fluidlean.grader.errors import Fault, InputError
from fluidlean.grader.verdict import Verdict
from fluidlean.scoring.scorer import Row

_CONNECT_SECONDS = 10
_PASSING = (FULL, 408, 500, 502, 503, 504)


class NoBatchRoute(InputError):
    """The server was started with --hosted."""


def base_url(text: str) -> str:
    url = (text.strip() if "://" in text else f"http://{text.strip()}").rstrip("/")
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise InputError(f"{text!r} is not a server's address, such as http://127.0.0.1:8080.")


def _as_json(value: object) -> object:
    """Bytes that are not UTF-8 stay so. What else JSON cannot hold becomes what the server refuses."""
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else {}


class RemoteGrader(RoutedGrader):
    """Grades on the servers at `urls`, which all run `fluidlean serve` on the same datasets."""

    def __init__(
        self, urls: str | Sequence[str], token: str | None = None, *, retries: int = 6, timeout: float = 3600
    ) -> None:
        if not (listed := urls.split(",") if isinstance(urls, str) else urls):
            raise InputError("RemoteGrader needs the address of at least one server.")
        super().__init__(retries, timeout)
        self._servers = [Node(base_url(url)) for url in listed]
        token = token_of_environment() if token is None else token.strip()
        self._headers = {"Content-Type": b"application/jsonl", "X-API-Key": token.encode()}
        # The SHA-256 of each manifest that the servers have, with commas between, once one has answered.
        self.dataset: str | None = None

    def _nodes(self) -> Sequence[Node]:
        return self._servers

    def _request(
        self, method: str, url: str, rows: Sequence[Row | None], seconds: float
    ) -> requests.Response:
        """It follows no redirect, since the token would go along."""
        body = "".join(json.dumps(row, default=_as_json) + "\n" for row in rows).encode()
        limits = _CONNECT_SECONDS, max(1, seconds)
        try:
            return requests.request(
                method, url, data=body, headers=self._headers, timeout=limits, allow_redirects=False
            )
        except requests.RequestException as error:
            raise Unreachable(error) from None

    def _modules_on(self, node: Node) -> Mapping[str, str]:
        with suppress(ValueError, TypeError):
            if (response := self._request("GET", f"{node.name}/modules", [], _CONNECT_SECONDS)).ok:
                return dict(response.json())
            if response.status_code in _PASSING:
                raise Unreachable(f"it answered {response.status_code}")
        return {}

    def _prepare_on(self, node: Node, rows: list[Row], deadline: float) -> None:
        self._request("POST", f"{node.name}/prepare", rows, deadline - time.monotonic())

    def _score_on(self, node: Node, rows: list[Row | None], deadline: float) -> list[Verdict]:
        response = self._request("POST", f"{node.name}/score", rows, deadline - time.monotonic())
        if (status := response.status_code) == 200:
            return self._verdicts(node, response, len(rows))
        said = f"{node.name} answered {status}: {response.text[:300]}"
        if status in _PASSING:
            raise (Full if status == FULL else Unreachable)(said)
        if status != TOO_LARGE:
            raise (NoBatchRoute if status == HOSTED else InputError)(said)
        if half := len(rows) // 2:
            return self._score_on(node, rows[:half], deadline) + self._score_on(node, rows[half:], deadline)
        return [{"error": f"Not graded: {said}"}]

    def _verdicts(self, node: Node, response: requests.Response, count: int) -> list[Verdict]:
        try:
            verdicts = [json.loads(line) for line in response.content.splitlines()]
        except ValueError as error:
            raise Unreachable(error) from None
        if len(verdicts) != count or not all(isinstance(verdict, dict) for verdict in verdicts):
            raise Unreachable("it did not give one verdict for each row")
        with self._lock:
            theirs = response.headers.get(DATASET_HEADER, "")
            if self.dataset not in (None, theirs):
                raise Fault(f"{node.name} has another dataset than the first that answered.")
            self.dataset = theirs
        return verdicts
