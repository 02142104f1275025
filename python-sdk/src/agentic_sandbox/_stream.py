"""Two-way byte streams to a process or a port inside, over a WebSocket."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from . import _io
from ._api import Api
from ._blocking import Facade, method
from ._errors import UnreachableError, WaitTimeoutError, refusal
from ._models import Json

if TYPE_CHECKING:
    from websockets.sync.client import ClientConnection

_STDOUT = 1
_MAX_MESSAGE_BYTES = 256 << 10
_MAX_STDERR_BYTES = 64 << 10


class Connection:
    """Blocks. One thread may read while another writes."""

    def __init__(self, api: Api, request: Json) -> None:
        self.exit_code: int | None = None
        self.stderr = b""
        self._cleanup = ExitStack()
        self._url = api.client.url
        with self._translating_errors():
            self._socket = self._cleanup.enter_context(_connect(api))
        try:
            self.send(request)
            with self._translating_errors():
                self.process: str | None = self._parse(self._socket.recv()).get("process")
        except BaseException:
            self.close()
            raise

    def read(self, timeout: float | None = None) -> bytes:
        with self._translating_errors():
            while self.exit_code is None:
                message = self._socket.recv(timeout)
                if isinstance(message, str):
                    self.exit_code = self._parse(message).get("exit_code")
                    return b""
                if message[0] == _STDOUT:
                    return message[1:]
                self.stderr = (self.stderr + message[1:])[-_MAX_STDERR_BYTES:]
        return b""

    def write(self, data: bytes) -> None:
        with self._translating_errors():
            for start in range(0, len(data), _MAX_MESSAGE_BYTES):
                self._socket.send(data[start : start + _MAX_MESSAGE_BYTES])

    def send(self, message: Json) -> None:
        with self._translating_errors():
            self._socket.send(json.dumps(message))

    def end_input(self) -> None:
        with suppress(UnreachableError):  # The process has ended first, and `read` tells how.
            self.send({"type": "end_input"})

    def close(self) -> None:
        self._cleanup.close()

    def _parse(self, text: str | bytes) -> Json:
        message: Json = json.loads(text)
        if "error" in message:
            raise refusal(message["error"])
        return message

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        from websockets.exceptions import InvalidStatus, WebSocketException

        try:
            yield
        except InvalidStatus as failure:
            status = failure.response.status_code
            with suppress(ValueError, KeyError, TypeError):
                raise refusal(json.loads(failure.response.body)["error"], status) from None
            raise UnreachableError(f"{self._url} refused a WebSocket with {status}.") from None
        except TimeoutError:
            raise WaitTimeoutError("The stream gave nothing in time.") from None
        except (OSError, WebSocketException) as failure:
            raise UnreachableError(f"The stream to {self._url} has ended: {failure}") from failure


def _connect(api: Api) -> AbstractContextManager[ClientConnection]:
    from websockets.sync.client import connect  # Only now, because it is slow to import.

    url = "ws" + api.url_of("stream").removeprefix("http")
    return connect(
        url,
        additional_headers=api.headers(),
        ssl=api.client._trust() if url.startswith("wss") else None,
        proxy=None if api.client._is_loopback() else True,
        compression=None,
        ping_interval=None,  # A reader may pause for as long as it likes.
        close_timeout=1,
    )


class AsyncStream:
    """Get one from `attach` or `connect`. Closing it hangs up a process that it started."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @property
    def exit_code(self) -> int | None:
        """Set once `read` has reached the process's end."""
        return self._connection.exit_code

    @property
    def stderr(self) -> bytes:
        """The last 64 KiB that `read` has passed over."""
        return self._connection.stderr

    async def read(self, timeout: float | None = None) -> bytes:
        """The next piece of output, or nothing at its end."""
        return await _io.offload(self._connection.read, timeout)

    async def write(self, data: bytes) -> None:
        """Waits while the other side does not read."""
        await _io.offload(self._connection.write, data)

    async def end_input(self) -> None:
        await _io.offload(self._connection.end_input)

    async def close(self) -> None:
        await _io.offload(self._connection.close)

    async def __aenter__(self) -> AsyncStream:
        return self

    async def __aexit__(self, *failure: object) -> None:
        await self.close()


class Stream(Facade[AsyncStream]):
    """Get one from `attach` or `connect`. Closing it hangs up a process that it started."""

    def __init__(self, inner: AsyncStream) -> None:
        self._inner = inner

    @property
    def exit_code(self) -> int | None:
        return self._inner.exit_code

    @property
    def stderr(self) -> bytes:
        return self._inner.stderr

    read = method(AsyncStream.read)
    write = method(AsyncStream.write)
    end_input = method(AsyncStream.end_input)
    close = method(AsyncStream.close)

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()
