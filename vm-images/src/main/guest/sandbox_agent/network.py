"""Carries the sandbox's connections to the host's gateway, which makes every decision.

The host keeps one `accept` request open, which becomes the next connection: a frame that says what
it is, then its bytes, with an empty frame for their end.
"""

from __future__ import annotations

import _socket
import os
import time

from . import wire
from .errors import RefusalError
from .feed import Feed
from .guest import Guest
from .link import Stream
from .listeners import LOOPBACK, OWN_ADDRESS, Network, ports_on
from .loop import pause, until
from .output import Pump, discard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CLOSING_SECONDS = 5
_RETRY_SECONDS = 0.05
_LOOKUP_SECONDS = 4  # A resolver waits five.
_FAMILY_SOURCE = "127.77.255.253"  # Not 127.0.0.1, which servers such as PostgreSQL may trust.


def listen_on(guest: Guest, ports: list[int]) -> Network:
    network = guest.network = guest.network or Network(guest.loop)
    for port in ports:
        network.listen(LOOPBACK, port, {"port": port})
    return network


async def accept(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    network = listen_on(guest, request["ports"])
    await until(lambda: network.waiting or stream.cancelled)
    if stream.cancelled:
        return {}
    description, subject = network.take()
    stream.limit_window(request["window"])
    if description.get("lookup", "").endswith(".internal"):
        description = {**description, "own_ports": ports_on(None)}
    stream.send(wire.DATA, wire.encode(description))
    if "lookup" in description:
        answer = await stream.read()
        query, asker = subject
        network.answer(query, asker, wire.decode(answer) if answer else {})
    else:
        await _carry(guest, stream, _socket.socket(fileno=subject))
    return {}


async def dial(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """Connects the host to a server of the user's. Waits for one that is still starting."""
    while (socket := _connect(guest, request["port"], "from_family" in request)) is None:
        if stream.cancelled or time.monotonic() > guest.starting_until:
            message = f"Nothing listens on port {request['port']} in the sandbox."
            raise RefusalError("not_found", message)
        await pause(_RETRY_SECONDS)
    stream.limit_window(request["window"])
    stream.send(wire.DATA, b"{}")
    await _carry(guest, stream, socket, max(wire.CHUNK, request["window"] // 4))
    return {}


async def list_served_ports(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """The ports that other sandboxes of the family can reach."""
    deadline = min(guest.starting_until, time.monotonic() + _LOOKUP_SECONDS)
    while not (ports := ports_on(None) + ports_on(OWN_ADDRESS)) and time.monotonic() < deadline:
        await pause(_RETRY_SECONDS)
    return {"ports": ports}


def _connect(guest: Guest, port: int, is_from_family: bool) -> Any:
    for address in (OWN_ADDRESS,) if is_from_family else (LOOPBACK, "::1", OWN_ADDRESS):
        try:
            socket = _socket.socket(_socket.AF_INET6 if ":" in address else _socket.AF_INET)
            socket.settimeout(0.2 * guest.patience)
            if is_from_family:
                socket.bind((_FAMILY_SOURCE, 0))
            socket.connect((address, port))
        except OSError:
            continue
        return socket
    return None


async def _carry(guest: Guest, stream: Stream, socket: Any, read_size: int = wire.CHUNK) -> None:
    socket.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
    inward = Feed(guest.loop, os.dup(socket.fileno()))
    outward = Pump(
        guest.loop, os.dup(socket.fileno()), lambda data: stream.send(wire.DATA, data), stream
    )

    outward.read_size = read_size

    async def pass_on_end() -> None:
        await until(outward.ended)
        stream.send_empty()

    guest.loop.start(pass_on_end())
    try:
        while inward.is_open and (data := await stream.read()):
            inward.write(data)
            await until(lambda: not inward.backlog or stream.cancelled)
        if inward.is_open and not stream.cancelled:
            socket.shutdown(_socket.SHUT_WR)
            await until(lambda: outward.ended() or stream.unwanted or stream.cancelled)
            # To close with input unread would reset the connection, and lose the answer's end.
            outward.hand_over(discard)
            await until(lambda: outward.ended() or stream.cancelled, _CLOSING_SECONDS)
    except OSError:
        return
    finally:
        inward.abandon()
        outward.close()
        socket.close()
