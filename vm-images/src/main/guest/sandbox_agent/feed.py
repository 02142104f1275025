"""Feeds a process's standard input."""

from __future__ import annotations

import fcntl
import os
import struct

from .link import Stream
from .loop import Loop, until

_TIOCSWINSZ = 0x5414


class Feed:
    """Input that nobody reads any more is dropped."""

    def __init__(self, loop: Loop, fd: int, end_mark: bytes = b"") -> None:
        """`end_mark` is written to end a terminal's input, because closing does not end it."""
        self._end_mark = end_mark
        self._loop = loop
        self._fd = fd
        self._unsent = bytearray()
        self._ending = False
        self._hurried = False
        self._copying = False
        os.set_blocking(fd, False)

    @property
    def is_open(self) -> bool:
        return self._fd >= 0 and not self._ending

    @property
    def backlog(self) -> int:
        return len(self._unsent)

    def write(self, data: bytes) -> None:
        if not self.is_open or not data:
            return
        try:
            sent = 0 if self._unsent else os.write(self._fd, data)
        except OSError:
            sent = 0
        if sent < len(data):
            self._unsent += memoryview(data)[sent:]
            self._flush()

    def resize(self, rows: int, columns: int) -> None:
        """Only a terminal has a size."""
        if self._fd >= 0 and os.isatty(self._fd):
            fcntl.ioctl(self._fd, _TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def abandon(self) -> None:
        self._unsent.clear()
        self.end()

    def end(self) -> None:
        """Closes the input once all of it has been taken."""
        self.write(self._end_mark)
        self._ending = True
        self._flush()

    async def copy(self, stream: Stream, then_end: bool) -> None:
        """Takes the request's input no faster than the process does."""
        self._copying = True
        while data := await stream.read():
            self.write(data)
            await until(lambda: self._hurried or not self._unsent)
        self._copying = False
        if then_end:
            self.end()

    async def take_rest(self) -> None:
        """For a process that outlasts its request."""
        self._hurried = True
        await until(lambda: not self._copying)

    def _flush(self) -> None:
        if self._fd < 0:
            return
        try:
            del self._unsent[: os.write(self._fd, self._unsent) if self._unsent else 0]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()
            self._ending = True
        self._loop.on_writable(self._fd, self._flush if self._unsent else None)
        if self._ending and not self._unsent:
            os.close(self._fd)
            self._fd = -1
