"""A loopback server that answers as the Prove2Me API is documented to, and can be told to misbehave."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

NEW, OLD = "a1" * 20, "b2" * 20
API_KEY, REFRESH_TOKEN = "p2m_secret-key", "secret-refresh-0"


class Platform:
    def __init__(self):
        self.theorems, self.submissions, self.sketches, self.missions, self.milestones = {}, {}, {}, [], {}
        self.tokens, self.refresh_token, self.lifetime = set(), REFRESH_TOKEN, 3600
        self.requests = []
        self.interfere = lambda path, query: None  # may return (status, body, headers) in place of the answer
        self.server = HTTPServer(("127.0.0.1", 0), _handler(self))
        self.url = f"http://127.0.0.1:{self.server.server_port}/api/v1"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def add(self, name, status="Proved", env=NEW, solved=True, **fields):
        key = f"{env[0]}-{len(self.theorems):04}"
        self.theorems[key] = {
            "theorem_id": key,
            "theorem_name": name,
            "theorem_title": f"Title of {name}",
            "status": status,
            "formal_statement": f"theorem {name} : True := by sorry",
            "natural_language_statement": "It holds.",
            "created_at": f"2026-01-01T00:00:00.{len(self.theorems):04}Z",
            "preamble": "",
            "source": None,
            "tags": [],
            "created_by_username": "poser",
            "deprecated_at": None,
            "mathlib_rev": env,
            "audits": [],
        } | fields
        if status == "Proved" and solved:
            self.submit(key, "theorem solution : True := trivial\n")
        return key

    def submit(self, theorem, content, status="ACCEPTED", children=(), **fields):
        key = f"s-{len(self.submissions):04}"
        self.submissions[key] = {
            "id": key,
            "theorem_id": theorem,
            "username": "solver",
            "status": status,
            "created_at": f"2026-02-01T00:00:00.{len(self.submissions):04}Z",
            "deprecated_at": None,
            "content": content,
        } | fields
        if children:
            self.sketches.setdefault(theorem, {})[key] = children
        return key

    def mission(self, name, goal, milestones=(), visibility="public"):
        key = f"m-{len(self.missions):03}"
        main = _pick(self.theorems[goal], "theorem_id", "theorem_name", "status")
        self.missions.append({"id": key, "name": name, "main_theorem": main, "visibility": visibility})
        linked = [{"id": t, "theorem_name": self.theorems[t]["theorem_name"]} for t in milestones]
        self.milestones[key] = [{"id": f"{key}-{n}", "theorem": t} for n, t in enumerate([None, *linked])]
        return key

    def answer(self, path, query, body, bearer):
        match path.split("/"):
            case ["health"]:
                return 200, {}
            case ["agent", "refresh"]:
                return (200, self._grant()) if body == {"api_key": API_KEY} else (401, {"echo": body})
            case ["refresh"]:
                if body != {"refresh_token": self.refresh_token}:
                    return 401, {"echo": body}
                self.refresh_token += "0"
                return 200, self._grant() | {"refresh_token": self.refresh_token}
            case _ if bearer not in self.tokens:
                return 401, {"echo": bearer}
            case ["environments"]:
                rows = [(OLD, "leanprover/lean4:v4.29.0-rc3", False), (NEW, "leanprover/lean4:v4.33.1", True)]
                keys = ("mathlib_rev", "toolchain", "is_default")
                return 200, {"environments": [dict(zip(keys, row, strict=True)) for row in rows]}
            case ["missions"]:
                return _page("missions", self.missions, query, 100)
            case ["missions", key, "milestones"]:
                status, page = _page("milestones", self.milestones[key], query, 20)
                return status, {"milestones": page["milestones"], "pagination": {"total": page["total"]}}
            case ["theorems"] if query.get("status") not in (None, "Open", "Proved", "Disproved"):
                return 400, {}
            case ["theorems" | "definitions" as kind]:
                rows = [
                    _without(row, "audits")
                    for row in reversed(self._rows(kind).values())
                    if row["mathlib_rev"] == query.get("env", NEW)
                    and query.get("status") in (None, row.get("status"))
                    and (query.get("include_deprecated") == "true" or not row["deprecated_at"])
                ]
                return _page(kind, rows, query, 200)
            case ["theorems" | "definitions" as kind, key] if key in self._rows(kind):
                return 200, _without(self._rows(kind)[key], "created_by_username")
            case ["theorems", key, "submissions"]:
                rows = [
                    _without(row, "content")
                    for row in reversed(self.submissions.values())
                    if row["theorem_id"] == key and row["status"] in query["status"].split(",")
                ]
                return _page("submissions", rows, query, 200)
            case ["theorems", key, "decompositions"]:
                sketches = self.sketches.get(key, {}).items()
                rows = [{"submission_id": s, "children": [*map(self._child, below)]} for s, below in sketches]
                return 200, {"decompositions": rows}
            case ["submissions", key, "solution"] if self.submissions[key]["content"] is not None:
                return 200, {"content": self.submissions[key]["content"]}
        return 404, {}

    def _rows(self, kind):
        """A definition has keys of its own, and neither a status nor a statement."""
        if kind == "theorems":
            return {key: row for key, row in self.theorems.items() if row["status"] != "Definition"}
        return {
            key: {
                name.replace("theorem_", "definition_"): value
                for name, value in _without(row, "status", "formal_statement", "preamble").items()
            }
            for key, row in self.theorems.items()
            if row["status"] == "Definition"
        }

    def _child(self, key):
        row = self.theorems[key]
        if row["status"] == "Definition":
            return {"definition_id": key, "definition_name": row["theorem_name"]}
        return _pick(row, "theorem_id", "theorem_name", "status")

    def _grant(self):
        token = f"secret-access-{len(self.requests)}"
        self.tokens.add(token)
        return {"access_token": token, "expires_at": int(time.time()) + self.lifetime}


def _pick(row, *keys):
    return {key: row[key] for key in keys}


def _without(row, *keys):
    return {key: value for key, value in row.items() if key not in keys}


def _page(field, rows, query, most):
    limit, offset = int(query["limit"]), int(query["offset"])
    if limit > most:
        return 400, {}
    return 200, {field: rows[offset : offset + limit], "total": len(rows)}


def _handler(platform):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            path, query = url.path.removeprefix("/api/v1/"), dict(parse_qsl(url.query))
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
            bearer = self.headers.get("Authorization", "").removeprefix("Bearer ")
            platform.requests.append(path)
            reply = platform.interfere(path, query) or (*platform.answer(path, query, body, bearer), {})
            status, content, headers = reply
            data = content if isinstance(content, bytes) else json.dumps(content).encode()
            self.send_response(status)
            for name, value in ({"Content-Length": len(data)} | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

        do_POST = do_GET

        def log_message(self, *args):
            pass

    return Handler
