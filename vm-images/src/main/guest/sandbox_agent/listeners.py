"""The sandbox's loopback listeners and resolver, and the connections that wait at them."""

from __future__ import annotations

import _socket
import os

from . import dns, wire
from .loop import Loop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LOOPBACK = "127.0.0.1"
OWN_ADDRESS = "127.77.255.254"
"""Where the family's connections arrive, so that a server on 127.0.0.1 does not get them."""
_LISTENING = "0A"
_MAX_WAITING = 16
_MAX_NAMES = 2000
_BACKLOG = 4096


def ports_on(address: str | None) -> list[int]:
    """The TCP ports with a listener on this address, or with None on all addresses."""
    wanted = _socket.inet_aton(address)[::-1].hex().upper().lstrip("0") if address else ""
    ports = set()
    for path in filter(os.path.exists, ("/proc/net/tcp", "/proc/net/tcp6")):
        with open(path) as table:
            for _, local, _, state, *_ in map(str.split, table):
                host, _, port = local.partition(":")
                # Java binds an IPv4 address in its IPv6 form.
                if state == _LISTENING and host.lstrip("0") in (wanted, "FFFF0000" + wanted):
                    ports.add(int(port, 16))
    return sorted(ports)


class Network:
    """For programs that know no proxy, each allowed name gets a loopback address of its own."""

    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._listeners: dict[tuple[str, int], Any] = {}
        self._callbacks: dict[int, Any] = {}
        self._addresses: dict[str, str] = {}
        self.waiting: list[tuple[wire.Json, Any]] = []
        self._resolver = _socket.socket(_socket.AF_INET, _socket.SOCK_DGRAM)
        try:
            self._resolver.bind((LOOPBACK, dns.PORT))
        except PermissionError:
            return  # Then only the proxies work here, as `doctor` says.
        self._watch(self._resolver, self._on_query)

    def listen(self, address: str, port: int, description: wire.Json) -> bool:
        if (address, port) in self._listeners:
            return True
        listener: Any = _socket.socket()
        listener.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
        try:
            listener.bind((address, port))
        except OSError:
            return False  # One of the user's own servers has that port.
        listener.listen(_BACKLOG)
        self._listeners[address, port] = listener

        def accept() -> None:
            try:
                self._add(description, listener._accept()[0])
            except OSError:
                return

        self._watch(listener, accept)
        return True

    def take(self) -> tuple[wire.Json, Any]:
        if len(self.waiting) == _MAX_WAITING:
            for fd, callback in self._callbacks.items():
                self._loop.on_readable(fd, callback)
        return self.waiting.pop(0)

    def answer(self, query: dns.Query, asker: Any, found: wire.Json) -> None:
        if found.get("is_own_name"):
            self._reply(query.answer(OWN_ADDRESS), asker)
            return
        ports = found.get("ports", [])
        address = self._addresses.get(query.name) if ports else None
        if ports and not address and len(self._addresses) < _MAX_NAMES:
            high, low = divmod(len(self._addresses), 250)
            address = self._addresses[query.name] = f"127.77.{high}.{low + 1}"
        ours = [
            self.listen(address, port, {"host": query.name, "port": port})
            for port in ports
            if address
        ]
        # Returns no address if the user's own server would answer there instead of the host.
        self._reply(query.answer(address if all(ours) else None), asker)

    def _watch(self, socket: Any, callback: Any) -> None:
        socket.setblocking(False)
        self._callbacks[socket.fileno()] = callback
        if len(self.waiting) < _MAX_WAITING:
            self._loop.on_readable(socket.fileno(), callback)

    def _add(self, description: wire.Json, subject: Any) -> None:
        self.waiting.append((description, subject))
        if len(self.waiting) == _MAX_WAITING:  # The rest wait in the kernel's queues.
            for fd in self._callbacks:
                self._loop.on_readable(fd, None)

    def _on_query(self) -> None:
        try:
            packet, asker = self._resolver.recvfrom(4096)
            query = dns.Query(packet)
        except (OSError, ValueError, IndexError):
            return
        if query.wants_address:
            self._add({"lookup": query.name}, (query, asker))
        else:
            self._reply(query.answer(None), asker)

    def _reply(self, packet: bytes, asker: Any) -> None:
        try:
            self._resolver.sendto(packet, asker)
        except OSError:
            return
