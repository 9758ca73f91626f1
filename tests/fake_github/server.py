"""The fake's HTTP side: routing, paging, faults, the storage host and git."""

import base64
import json
import os
import re
import subprocess
import threading
import time
import traceback
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body) if self.body else None

    def __str__(self):
        return f"{self.method} {self.path}"


@dataclass
class Reply:
    status: int = 200
    body: object = None  # bytes, or what becomes JSON
    headers: dict = field(default_factory=dict)
    bytes_per_second: int | None = None


def error(status, message, **headers):
    named = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return Reply(status, {"message": message, "documentation_url": ""}, named)


def web_page():
    """What a proxy may send in GitHub's place."""
    return Reply(200, b"<!DOCTYPE html><title>Unicorn!</title>", {"Content-Type": "text/html"})


@dataclass
class Fault:
    """Acts on the next requests that match `METHOD /path`."""

    pattern: str
    reply: Reply | None = None  # sent in place of the real one
    call: object = None  # called before the reply goes
    applied: bool = False  # whether the request takes effect first
    bytes_per_second: int | None = None  # slows the reply down
    times: int = 1
    skip: int = 0


class Host:
    """One origin on loopback."""

    def __init__(self, answer, problems):
        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                url = urlsplit(self.path)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                query = dict(parse_qsl(url.query))
                request = Request(self.command, unquote(url.path), query, self.headers, body)
                try:
                    reply = answer(request)
                except Exception:
                    problems.append(f"{request}: {traceback.format_exc()}")
                    reply = error(400, "the fake could not answer")
                data = reply.body
                if not isinstance(data, bytes):
                    data = b"" if data is None else json.dumps(data).encode()
                self.send_response(reply.status)
                headers = {"Content-Type": "application/json", "Content-Length": len(data)}
                for name, value in (headers | reply.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                if not reply.bytes_per_second:
                    self.wfile.write(data)
                    return
                step = max(reply.bytes_per_second // 10, 1)
                for start in range(0, len(data), step):
                    self.wfile.write(data[start : start + step])
                    time.sleep(0.1)

            do_GET = do_POST = do_PATCH = do_DELETE = respond

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            def handle_error(self, *_):
                pass  # the client was killed, or read only a log's opening

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def match(template, path):
    """The values of the template's {parameters}, or None."""
    found = re.fullmatch(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", template), path)
    return found and found.groupdict()


def paged(base_url, request, items, key=None):
    size, page = int(request.query.get("per_page", 30)), int(request.query.get("page", 1))
    shown = items[(page - 1) * size : page * size]
    reply = Reply(200, {"total_count": len(items), key: shown} if key else shown)
    if page * size < len(items):
        query = urlencode({**request.query, "page": page + 1})
        reply.headers["Link"] = f'<{base_url}{request.path}?{query}>; rel="next"'
    return reply


def serve_git(root, request, tokens):
    """git's own smart HTTP, for reading only. The repository is public, but a bad token fails."""
    logins = {f"Basic {base64.b64encode(f'x-access-token:{t}'.encode()).decode()}" for t in tokens}
    if request.headers.get("Authorization") not in (None, *logins):
        return Reply(401, b"", {"WWW-Authenticate": "Basic"})
    env = {
        "PATH": os.environ["PATH"],
        "GIT_PROJECT_ROOT": str(root),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_CONFIG_PARAMETERS": "'uploadpack.allowFilter=true'",
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        "REQUEST_METHOD": request.method,
        "PATH_INFO": request.path.removeprefix("/git"),
        "QUERY_STRING": urlencode(request.query),
    }
    done = subprocess.run(["git", "http-backend"], env=env, input=request.body, capture_output=True)
    head, _, body = done.stdout.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
    return Reply(int(headers.pop("Status", "200").split()[0]), body, headers)
