"""`Grader` over HTTP: POST /score and /prepare take the lines of `fluidlean score`. GET /modules."""

import asyncio
import io
import json
from itertools import islice
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from fluidlean.core.machine import MB
from fluidlean.episode.serve import DATASET_HEADER, FULL, HOSTED, TOO_LARGE
from fluidlean.grader.errors import InputError
from fluidlean.scoring.batch import Grader
from fluidlean.scoring.lines import read_rows
from fluidlean.scoring.scorer import kept_of

# Of one request, and of all that the server holds.
REQUEST_BYTES, HELD_BYTES = 64 * MB, 1024 * MB
_METHODS = {"/score": "POST", "/prepare": "POST", "/modules": "GET"}
_NO_FOLDERS = "A server takes no `workspace`, since it reads no folder for a caller. Send an `answer`."


class Scoring:
    """Answers these routes, and passes any other request on to `app`. A hosted server has no `grader`."""

    def __init__(self, app: ASGIApp, grader: Grader | None, dataset: str, max_rows: int) -> None:
        self._app, self._grader, self._dataset, self._max_rows = app, grader, dataset, max_rows
        self._rows = self._bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] == "http" and scope["path"] in _METHODS:
            answer = await self._answer(Request(scope, receive))
        await answer(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        path = request.scope["path"]
        if request.method != (method := _METHODS[path]):
            return _refusal(405, f"{path} takes {method}.", Allow=method)
        if self._grader is None:
            return _refusal(HOSTED, "A server started with --hosted has no Lean. Start one without it.")
        if path == "/modules":
            return JSONResponse(await asyncio.to_thread(self._grader.modules))
        body, held = bytearray(), 0
        try:
            async for chunk in request.stream():
                body += chunk
                self._bytes += len(chunk)
                if len(body) > REQUEST_BYTES:
                    return _refusal(TOO_LARGE, f"A request may hold {REQUEST_BYTES // MB} MB.")
                if self._bytes > HELD_BYTES:
                    return self._full()
            lines = islice(read_rows(io.BytesIO(body), self._grader.line_limit), self._max_rows + 1)
            rows = await asyncio.to_thread(list, lines)
            if len(rows) > self._max_rows:
                return _refusal(TOO_LARGE, f"A request may hold {self._max_rows} lines.")
            if path == "/prepare":
                await asyncio.to_thread(self._grader.prepare, rows)
                return Response(status_code=202)
            if self._rows + len(rows) > self._max_rows:
                return self._full()
            held = len(rows)
            self._rows += held
            text = await asyncio.to_thread(_score, self._grader, rows)
            return Response(text, headers={DATASET_HEADER: self._dataset}, media_type="application/jsonl")
        except InputError as error:
            return _refusal(400, str(error))
        except ClientDisconnect:
            return _refusal(400, "The request was cut short.")
        except asyncio.CancelledError:
            return _refusal(503, "The server is stopping.")
        finally:
            self._rows -= held
            self._bytes -= len(body)

    def _full(self) -> Response:
        detail = f"The server is full, with {self._rows} rows to grade. Nothing was graded: send it again."
        return _refusal(FULL, detail, **{"Retry-After": "1"})


def _refusal(status: int, detail: str, **headers: str) -> Response:
    return JSONResponse({"detail": detail}, status, headers)


def _score(grader: Grader, rows: list[Any]) -> str:
    graded = iter(grader.score([row for row in rows if not _names_folder(row)]))
    verdicts = (kept_of(row) | {"error": _NO_FOLDERS} if _names_folder(row) else next(graded) for row in rows)
    return "".join(json.dumps(verdict) + "\n" for verdict in verdicts)


def _names_folder(row: object) -> bool:
    """It would be a folder of the server's, such as the one with the original proofs."""
    return isinstance(row, dict) and row.get("workspace") is not None
