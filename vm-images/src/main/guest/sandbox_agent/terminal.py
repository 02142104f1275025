"""An interactive shell on a pseudo-terminal.

In the input, NUL NUL stands for a NUL, and NUL `s` with four bytes for the rows and columns.
"""

from __future__ import annotations

import os
import signal
import struct

from . import wire
from .commands import find_shell
from .feed import Feed
from .guest import Guest
from .link import Stream
from .loop import until
from .output import Pump
from .processes import Setup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_RESIZE = b"\0s"
_RESIZE_LENGTH = 6


async def open_terminal(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    ours, theirs = os.openpty()
    tag = guest.processes.new_tag()
    screen = Pump(guest.loop, ours, lambda data: stream.send(wire.DATA, data), stream)
    keys = Feed(guest.loop, os.dup(ours))
    try:
        env = {**guest.environment, "TERM": request["term"]}
        fds = {0: theirs, 1: theirs, 2: theirs}
        shell = guest.processes.spawn(
            [find_shell(guest), "-i"], env, guest.workdir, fds, tag, Setup(None, has_terminal=True)
        )
        guest.loop.start(_type(stream, keys, shell.ended))
        await until(lambda: shell.ended() or stream.cancelled)
        shell.send(signal.SIGHUP)
        screen.drain()
        return {"exit_code": shell.exit_code or 0}
    finally:
        stream.end_input()
        keys.end()
        screen.close()
        os.close(theirs)


async def _type(stream: Stream, keys: Feed, ended: Callable[[], bool]) -> None:
    pending = b""
    while (data := await stream.read()) and not ended():
        pending += data
        while pending:
            if not pending.startswith(b"\0"):
                typed = pending.partition(b"\0")[0]
                keys.write(typed)
                pending = pending[len(typed) :]
            elif pending.startswith(b"\0\0"):
                keys.write(b"\0")
                pending = pending[2:]
            elif len(pending) >= _RESIZE_LENGTH:
                keys.resize(*struct.unpack_from(">2H", pending, len(_RESIZE)))
                pending = pending[_RESIZE_LENGTH:]
            else:
                break
    keys.write(b"\x04")  # The input has ended, as with `echo ls | agentic-sandbox shell`.
