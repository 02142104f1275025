"""A server on loopback for the failures that the real one cannot be made to have."""

import json
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer


@dataclass
class Answer:
    status: int = 200
    body: object = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Seen:
    target: str
    headers: dict[str, str]
    body: bytes


HANG_UP = Answer(0)
SANDBOX = {
    "id": "sb_1",
    "state": "running",
    "runtime": "bubblewrap",
    "isolation": "container",
    "created_at": "2030-01-31T12:00:00.123456789Z",
    "image": "base",
    "vcpu": 1,
    "memory_bytes": 1,
    "disk_bytes": 1,
    "labels": {},
    "allowed_hosts": [],
    "capabilities": [],
    "ports": {},
    "volumes": [],
    "on_exit": "cleanup",
    "durable": True,
    "of_a_newer_server": 1,
}


class ScriptedServer(HTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers: list[Answer] = []
        self.seen: list[Seen] = []


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedServer

    def answer(self) -> None:
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Transfer-Encoding"):
            while self.rfile.readline() not in (b"0\r\n", b""):
                pass
            self.rfile.readline()
        self.server.seen.append(Seen(f"{self.command} {self.path}", dict(self.headers), sent))
        answer = self.server.answers.pop(0)
        if answer is HANG_UP:
            return
        body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in {"Content-Length": str(len(body)), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, format: str, *args: object) -> None:
        pass
