"""The methods of a sandbox that connect to a process or a port inside."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping

from . import _io, _runs
from ._file_methods import FileMethods
from ._language_server import AsyncLanguageServer
from ._models import Json, present
from ._runs import Command
from ._stream import AsyncStream, Connection
from ._tunnel import Tunnel


class StreamMethods(FileMethods):
    _env: dict[str, str]

    async def attach(
        self,
        *command: Command,
        env: Mapping[str, str] | None = None,
        cwd: str | None = None,
        user: str | None = None,
        tty: bool = False,
    ) -> AsyncStream:
        """Starts a command as `exec` does, with raw stdin and stdout and no time limit."""
        env = {**self._env, **(env or {})} or None
        request = present(command=_runs.command_of(command), env=env, cwd=cwd, user=user, tty=tty)
        return await self._open_stream(request)

    async def attach_process(self, process: str) -> AsyncStream:
        """Connects to a background process by name. Closing the stream leaves it running."""
        return await self._open_stream({"process": process})

    async def connect(self, port: int) -> AsyncStream:
        """Opens one TCP connection to a port inside."""
        return await self._open_stream({"port": port})

    async def forward(self, port: int, local_port: int = 0, address: str = "127.0.0.1") -> Tunnel:
        """Listens locally for connections to a port inside. The tunnel has the local `port`."""
        return Tunnel(self._api, port, address, local_port)

    async def language_server(
        self, *command: Command, root: str = "/workspace", timeout: float = 60
    ) -> AsyncLanguageServer:
        """Starts a language server that uses stdio, such as "pyright-langserver --stdio"."""
        root = posixpath.normpath(posixpath.join("/workspace", root))
        stream = await self.attach(*command, cwd=root)
        server = AsyncLanguageServer(stream, root, self.read_bytes, timeout)
        try:
            await server._initialize()
        except BaseException:
            await stream.close()
            raise
        return server

    async def _open_stream(self, request: Json) -> AsyncStream:
        return AsyncStream(await _io.offload(Connection, self._api, request))
