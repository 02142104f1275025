"""Turns the host's frames into running operations, for one attached host at a time."""

from __future__ import annotations

import os

from . import operations, wire
from .errors import RefusalError, refusal_for
from .guest import Guest
from .link import Link, PortLink, Stream


class Server:
    def __init__(self, guest: Guest) -> None:
        self._guest = guest
        self._attached: Link | None = None

    def serve_pipes(self, fds: tuple[int, int]) -> None:
        """Serves the stream that started the agent. It cannot reconnect, so EOF ends the agent."""
        self._attach(Link(self._guest.loop, fds, self._on_frame, lambda _: os._exit(0)))

    def serve_listener(self, listener: int) -> None:
        """Serves whoever last connected and said hello. State outlasts every connection."""
        import _socket

        server = _socket.socket(fileno=listener)

        def accept() -> None:
            fd, _ = server._accept()  # type: ignore[attr-defined]
            Link(self._guest.loop, (fd, fd), self._on_frame, lambda _: None)

        self._guest.loop.on_readable(listener, accept)

    def serve_sidecar(self, first: tuple[int, int]) -> None:
        """In a Pod: serves the streams that brought the agent, and then as a listener does."""
        from .fd_receiver import FdReceiver

        receiver = FdReceiver()
        loop = self._guest.loop
        self._attach(
            Link(loop, first, self._on_frame, lambda _: receiver.dismiss_first_connection())
        )
        receiver.open(
            loop, lambda fds, dismiss: Link(loop, fds, self._on_frame, lambda _: dismiss())
        )

    def serve_serial_port(self, port: int) -> None:
        PortLink(self._guest.loop, (port, port), self._on_frame, lambda _: os._exit(0))

    def _attach(self, link: Link) -> None:
        """Attaches a new host. Requests from before its hello get no answer."""
        link.abandon_streams()
        older, self._attached = self._attached, link
        if older and older is not link:
            older.close()
        link.send(0, wire.HELLO, b"")

    def _on_frame(self, link: Link, number: int, kind: int, payload: bytes) -> None:
        if kind == wire.HELLO and payload.decode(errors="replace") == self._guest.attach_key:
            self._attach(link)
        elif link is not self._attached:
            link.close()
        elif kind == wire.OPEN:
            link.streams[number] = Stream(link, number)
            self._guest.loop.start(self._answer(link.streams[number], payload))

    async def _answer(self, stream: Stream, payload: bytes) -> None:
        try:
            request = wire.decode(payload)
            outcome = await operations.find(request["op"])(self._guest, stream, request)
        except Exception as failure:  # One bad request must not end PID 1.
            refusal = _as_refusal(failure)
            outcome = {"error": refusal.code, "message": str(refusal)}
        stream.finish(outcome)


def _as_refusal(failure: Exception) -> RefusalError:
    if isinstance(failure, RefusalError):
        return failure
    if isinstance(failure, OSError):
        return refusal_for(failure, repr(failure.filename or "The request"))
    if isinstance(failure, UnicodeError):
        return RefusalError("invalid_argument", "An argument is not valid Unicode. Send it again.")
    if isinstance(failure, MemoryError):
        return RefusalError("quota_exceeded", "The sandbox is out of memory. Send less at once.")
    return RefusalError("internal", f"The sandbox's agent failed with {failure!r}. Try again.")
