"""Builds request URLs, retries requests and raises the server's errors."""

from __future__ import annotations

import json
import random
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field
from urllib.parse import quote

import httpx

from . import _io
from ._client import Client, default_client
from ._errors import InvalidArgumentError, SandboxError, UnreachableError, refusal
from ._models import Json

_PAUSES = (0.1, 0.4, 1.6)
_MAX_THROTTLES = 30
_MAX_RETRY_AFTER = 60
_CONNECT_SECONDS = 10
_UNSENT = (httpx.ConnectError, httpx.ConnectTimeout)
_PROXY_STATUSES = (502, 503, 504)
# Streams have a heartbeat each second.
STREAM_PATIENCE = 60


@dataclass(frozen=True)
class Request:
    method: str
    path: tuple[str | int, ...]
    query: Json = field(default_factory=dict)
    body: Json | None = None
    content: Callable[[], Iterator[bytes]] | None = None
    """Gives a streamed body from its start."""
    is_one_shot: bool = False
    """The content cannot be read again."""
    headers: Mapping[str, str] = field(default_factory=dict)
    is_idempotent: bool = False
    """A GET is without saying so."""
    patience: float | None = 660
    """The seconds for which the server may be silent. Its own deadlines are shorter."""


class Api:
    """Calls the routes below one URL path."""

    def __init__(self, client: Client | None, *root: str) -> None:
        self.client = client or default_client()
        self.lease: str | None = None
        self._root = root

    async def get(self, *path: str | int, **query: object) -> Json:
        return await self.call(Request("GET", path, query))

    async def post(self, *path: str | int, **body: object) -> Json:
        return await self.call(Request("POST", path, body=body))

    async def delete(self, *path: str | int) -> None:
        await self.call(Request("DELETE", path))

    async def call(self, request: Request) -> Json:
        async with self.open(request) as response:
            content = await read(response)
        try:
            answer: Json = json.loads(content or b"{}")
        except ValueError:
            raise UnreachableError(f"{self.client.url} does not answer in JSON.") from None
        return answer

    async def lines(self, request: Request) -> AsyncGenerator[bytes, None]:
        """Splits lines here, as httpx also splits at characters that JSON leaves unescaped."""
        async with self.open(request) as response, aclosing(_io.chunks(response)) as chunks:
            line = bytearray()
            async for chunk in chunks:
                *ends, rest = chunk.split(b"\n")
                for end in ends:
                    yield bytes(line + end)
                    line.clear()
                line += rest

    async def entries(self, *path: str, **query: object) -> AsyncGenerator[Json, None]:
        request = Request("GET", path, query, patience=STREAM_PATIENCE)
        async with aclosing(self.lines(request)) as lines:
            async for line in lines:
                if line:
                    yield json.loads(line)

    async def events(self, request: Request) -> AsyncGenerator[tuple[str, Json], None]:
        """Yields server-sent events with their names. A heartbeat has an empty name."""
        name = ""
        async with aclosing(self.lines(request)) as lines:
            async for line in lines:
                key, colon, value = line.partition(b":")
                if key == b"event":
                    name = value.strip().decode()
                elif key == b"data" and name == "error":
                    raise refusal(json.loads(value)["error"])
                elif key == b"data":
                    yield name, json.loads(value)
                elif colon and not key:
                    yield "", {}

    @asynccontextmanager
    async def open(self, request: Request) -> AsyncIterator[httpx.Response]:
        try:
            response = await self._accepted(request)
            try:
                yield response
            finally:
                await _io.close(response)
        except httpx.RequestError as error:
            raise UnreachableError(
                f"The connection to {self.client.url} failed: {str(error) or type(error).__name__}"
            ) from error

    async def _accepted(self, request: Request) -> httpx.Response:
        """Retries only if the request is idempotent or the server has not acted on it."""
        is_safe = request.method == "GET" or request.is_idempotent
        pauses = list(_PAUSES)
        throttles = 0
        while True:
            try:
                response = await _io.send(self.client, self._encode(request))
            except httpx.TransportError as error:
                if not (pauses and (is_safe or isinstance(error, _UNSENT))):
                    raise
                pause = pauses.pop(0)
            else:
                if response.is_success:
                    return response
                refused = await _refusal_of(response)
                asked = _retry_after(response)
                is_from_proxy = (
                    isinstance(refused, UnreachableError) and refused.status in _PROXY_STATUSES
                )
                if asked is not None and throttles < _MAX_THROTTLES and not request.is_one_shot:
                    throttles += 1
                    pause = asked
                elif is_from_proxy and is_safe and pauses:
                    pause = pauses.pop(0)
                else:
                    raise refused
            await _io.sleep(pause * random.uniform(1, 1.25))

    def url_of(self, *path: str | int) -> str:
        segments = "/".join(_segment(str(part)) for part in (*self._root, *path))
        return f"{self.client.url}/api/v1/{segments}"

    def headers(self) -> dict[str, str]:
        return {**self.client._headers, **({"Sandbox-Lease": self.lease} if self.lease else {})}

    def _encode(self, request: Request) -> httpx.Request:
        url = self.url_of(*request.path)
        headers = {**self.headers(), **request.headers}
        content: bytes | Iterator[bytes] | AsyncIterator[bytes] | None = None
        if request.content:
            content = _io.body(request.content())
        elif request.body is not None:
            headers["Content-Type"] = "application/json"
            content = json.dumps(request.body, default=_plain).encode()
        timeout = httpx.Timeout(request.patience, connect=_CONNECT_SECONDS)
        return httpx.Request(
            request.method,
            url,
            params=request.query or None,
            headers=headers,
            content=content,
            extensions={"timeout": timeout.as_dict()},
        )


async def read(response: httpx.Response) -> bytes:
    return b"".join([chunk async for chunk in _io.chunks(response)])


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    raise InvalidArgumentError(f"A {type(value).__name__} cannot be sent as JSON.")


def _segment(name: str) -> str:
    # Even when encoded, these would lead to another route on a server or proxy that decodes first.
    if name in ("", ".", "..") or "/" in name or "\\" in name:
        raise InvalidArgumentError(f"{name!r} is not a name.")
    return quote(name, safe="")


def _retry_after(response: httpx.Response) -> float | None:
    """A 429 without Retry-After means an exhausted quota, so a retry would not help."""
    seconds = response.headers.get("Retry-After", "")
    if response.status_code == 429 and seconds.isdecimal() and int(seconds) <= _MAX_RETRY_AFTER:
        return int(seconds)
    return None


async def _refusal_of(response: httpx.Response) -> SandboxError:
    try:
        content = await read(response)
    finally:
        await _io.close(response)
    status = response.status_code
    try:
        return refusal(json.loads(content)["error"], status)
    except (ValueError, KeyError, TypeError):
        kind = InvalidArgumentError if status in (400, 414, 431) else UnreachableError
        text = content[:200].decode(errors="replace")
        return refusal({"code": kind.code, "message": f"HTTP {status}: {text}"}, status)
