"""A local TCP port that leads to a port inside."""

from __future__ import annotations

import logging
import socket
import struct
from contextlib import closing, suppress
from threading import Thread

from ._api import Api
from ._errors import SandboxError
from ._stream import Connection

_BUFFER_BYTES = 256 << 10
_LOG = logging.getLogger("agentic_sandbox")


class Tunnel:
    """Get one from `forward`. It serves on threads of its own until it is closed."""

    def __init__(self, api: Api, port: int, address: str, local_port: int) -> None:
        self._api = api
        self._inner_port = port
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self._listener = socket.create_server((address, local_port), family=family)
        self._clients: set[socket.socket] = set()
        self._is_closed = False
        self.address = address
        self.port: int = self._listener.getsockname()[1]
        Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        """Ends its open connections too."""
        self._is_closed = True
        for one in [self._listener, *self._clients]:
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def __enter__(self) -> Tunnel:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                self._clients.add(client)
                Thread(target=self._forward, args=(client,), daemon=True).start()

    def _forward(self, client: socket.socket) -> None:
        try:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with closing(Connection(self._api, {"port": self._inner_port})) as stream:
                Thread(target=self._upload, args=(client, stream), daemon=True).start()
                while data := stream.read():
                    client.sendall(data)
                client.shutdown(socket.SHUT_WR)
                stream.read()  # The client may still be sending.
        except (OSError, SandboxError) as failure:
            if isinstance(failure, SandboxError) and not self._is_closed:
                _LOG.warning("The tunnel to port %d failed: %s", self._inner_port, failure)
            with suppress(OSError):  # A reset, so that a cut answer does not look whole.
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                client.shutdown(socket.SHUT_RD)
        finally:
            self._clients.discard(client)
            client.close()

    def _upload(self, client: socket.socket, stream: Connection) -> None:
        with suppress(OSError, SandboxError):
            while data := client.recv(_BUFFER_BYTES):
                stream.write(data)
            if not self._is_closed:
                stream.end_input()
                return
        stream.close()
