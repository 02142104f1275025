"""Finds the server's URL and token, and manages the HTTP connections."""

from __future__ import annotations

import asyncio
import functools
import ipaddress
import os
import ssl
import threading
from collections.abc import AsyncGenerator
from pathlib import Path

import httpx

from ._errors import InvalidArgumentError, UnreachableError

# A stream holds a connection for as long as it lasts, so a limit could starve other calls.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=16)


class Client:
    """A server and a token, for sync and async calls from any thread.

    The URL defaults to $AGENTIC_SANDBOX_URL, then to $SANDBOX_API_URL, then to the state folder's.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        namespace: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
    ) -> None:
        self.url, token = _locate(url, token)
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        if namespace:
            self._headers["Sandbox-Namespace"] = namespace
        self._ca_file = None if ca_file is None else os.fspath(ca_file)
        self._lock = threading.Lock()
        self._sync: httpx.Client | None = None
        self._async: dict[asyncio.AbstractEventLoop, tuple[httpx.AsyncClient, object]] = {}

    def close(self) -> None:
        """Closes the connections of sync calls. Those of async calls end with their loop."""
        with self._lock:
            http, self._sync = self._sync, None
        if http:
            http.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def _sync_http(self) -> httpx.Client:
        with self._lock:
            self._sync = self._sync or httpx.Client(
                verify=self._trust(), limits=_LIMITS, trust_env=not self._is_loopback()
            )
            return self._sync

    async def _async_http(self) -> httpx.AsyncClient:
        """Returns the running event loop's client, because loops cannot share connections."""
        loop = asyncio.get_running_loop()
        if loop not in self._async:
            http = httpx.AsyncClient(
                verify=self._trust(), limits=_LIMITS, trust_env=not self._is_loopback()
            )
            closer = self._close_with_loop(loop, http)
            self._async[loop] = http, closer
            await anext(closer)
        return self._async[loop][0]

    async def _close_with_loop(
        self, loop: asyncio.AbstractEventLoop, http: httpx.AsyncClient
    ) -> AsyncGenerator[None, None]:
        """Closes the client at loop shutdown: asyncio has no hook, but closes open generators."""
        try:
            yield
        finally:
            del self._async[loop]
            await http.aclose()

    def _trust(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self._ca_file)

    def _is_loopback(self) -> bool:
        """Loopback URLs bypass proxies: a proxy would see the token and reach its own loopback."""
        host = httpx.URL(self.url).host
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"


def default_client() -> Client:
    """Finds the server on every call, because a restarted server may have another port."""
    return _shared(*_locate(None, None), os.getpid())


@functools.cache
def _shared(url: str, token: str | None, process: int) -> Client:
    """A forked process must not use its parent's connections."""
    return Client(url, token)


def _locate(url: str | None, token: str | None) -> tuple[str, str | None]:
    inner = _variable("SANDBOX_API_URL")
    url = url or _variable("AGENTIC_SANDBOX_URL") or inner or _state_file("url")
    if not url:
        raise UnreachableError(
            f"No server runs on {_state_folder()}. "
            "Start `agentic-sandbox serve`, or set AGENTIC_SANDBOX_URL."
        )
    url = url.rstrip("/")
    if not _is_url(url):
        raise InvalidArgumentError("The server's URL must be like http://127.0.0.1:8080.")
    if url != inner:
        token = token or os.environ.get("AGENTIC_SANDBOX_TOKEN", "").strip()
        # The folder's token goes only to the server of that folder.
        if not token and url == _state_file("url"):
            token = _state_file("token")
    if token and not (token.isascii() and token.isprintable()):
        # httpx would reject the token too, but its error would reveal the token.
        raise InvalidArgumentError("The token has a line break or another character that none has.")
    return url, token or None


def _is_url(text: str) -> bool:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        return False
    has_more = url.userinfo or url.query or url.fragment
    return url.scheme in ("http", "https") and bool(url.host) and not has_more


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip().rstrip("/")


def _state_folder() -> Path:
    states = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
    folder = os.environ.get("AGENTIC_SANDBOX_STATE_DIR") or f"{states}/agentic-sandbox"
    return Path(os.path.expanduser(folder))


def _state_file(name: str) -> str | None:
    try:
        return (_state_folder() / name).read_text().strip()
    except OSError:
        return None
