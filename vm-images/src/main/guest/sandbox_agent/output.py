"""Reads what processes write, and keeps a bounded part of it."""

from __future__ import annotations

import codecs
import os

from . import wire
from .loop import Loop, until

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    class Throttle(Protocol):
        @property
        def congested(self) -> bool: ...

    Sink = Callable[[bytes], object]

_KEPT_AT_EACH_END = 32 << 10
_FILE_LIMIT = 64 << 20
_MAX_PIPE = 1 << 20
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


def discard(_: bytes) -> None:
    """The sink for processes that outlive their call: they must not block or get SIGPIPE."""


class Pump:
    """Moves a pipe's bytes to a sink until the last writer closes it."""

    def __init__(self, loop: Loop, fd: int, sink: Sink, throttle: Throttle | None = None) -> None:
        self._loop = loop
        self._fd = fd
        self._sink = sink
        self._throttle = throttle
        self.read_size = wire.CHUNK
        os.set_blocking(fd, False)
        loop.on_readable(fd, self._on_readable)

    def redirect(self, sink: Sink, throttle: Throttle | None = None) -> None:
        """Gives the old sink what the pipe holds now, and the new one what comes later."""
        self.drain()
        self.hand_over(sink, throttle)

    def drain(self) -> None:
        """Reads a bounded amount, because a live writer could keep the pipe full."""
        left = _MAX_PIPE
        while left > 0 and self._fd >= 0 and (moved := self._move()):
            left -= moved

    def hand_over(self, sink: Sink, throttle: Throttle | None = None) -> None:
        self._sink, self._throttle = sink, throttle

    def ended(self) -> bool:
        return self._fd < 0

    def close(self) -> None:
        if self._fd >= 0:
            self._loop.on_readable(self._fd, None)
            os.close(self._fd)
            self._fd = -1

    def _on_readable(self) -> None:
        self._move()
        if self._fd >= 0 and self._throttled():
            self._loop.on_readable(self._fd, None)
            self._loop.start(self._resume())

    def _throttled(self) -> bool:
        return self._throttle is not None and self._throttle.congested

    async def _resume(self) -> None:
        await until(lambda: not self._throttled())
        if self._fd >= 0:
            self._loop.on_readable(self._fd, self._on_readable)

    def _move(self) -> int:
        try:
            data = os.read(self._fd, self.read_size)
        except BlockingIOError:
            return 0
        except OSError:  # A socket that was reset.
            data = b""
        if data:
            self._sink(data)
        else:
            self.close()
        return len(data)


class Capture:
    """Keeps the head and tail of one output in memory, and a longer one in a file as well."""

    def __init__(self, path: str | None, room: int = 0) -> None:
        """`room` limits this file and the older files beside it, so they cannot fill the disk."""
        self._path = path
        self._room = room
        self._limit = min(room, _FILE_LIMIT)
        self._file = -1
        self._filed = 0
        self._head = bytearray()
        self._tail = bytearray()
        self._is_filing = False
        self._redrawn: RedrawnText | None = None
        self._is_binary = False
        self.size = 0

    def file_everything(self) -> None:
        self._file_away(b"")

    def parts(self) -> tuple[bytes, bytes]:
        return bytes(self._head), bytes(self._tail)

    def take_half_character(self) -> bytes:
        """Removes the first bytes of a character whose rest has not come yet."""
        end = self._tail or self._head
        last = bytes(end[-3:]).lstrip(_CONTINUATION_BYTES)
        half = last[codecs.utf_8_decode(last, "replace", False)[1] :]
        del end[len(end) - len(half) :]
        self.size -= len(half)
        return half

    def filing(self) -> wire.Json:
        return {"file": self._path, "filed": self._filed, "total": self.size} if self._filed else {}

    def add(self, data: bytes) -> None:
        self._is_binary = self._is_binary or b"\0" in data
        if self._is_binary:
            self._redrawn = None
        elif self._redrawn or b"\r" in data:
            self._redrawn = self._redrawn or RedrawnText(self)
            self._redrawn.add(data)
        self.add_exactly(data)

    def copy(self) -> Capture:
        """Copies the part that is in memory."""
        copy = Capture(None)
        copy._head, copy._tail, copy.size = self._head.copy(), self._tail.copy(), self.size
        return copy

    def add_exactly(self, data: bytes) -> None:
        if self._is_filing or self.size + len(data) > 2 * _KEPT_AT_EACH_END:
            self._file_away(data)
        self.size += len(data)
        room = _KEPT_AT_EACH_END - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[:-_KEPT_AT_EACH_END]

    def close(self) -> None:
        if self._file >= 0:
            os.close(self._file)
            self._file = -1

    def finish(self) -> wire.Json:
        self.close()
        return self.kept()

    def kept(self) -> wire.Json:
        if self.size <= 2 * _KEPT_AT_EACH_END:
            return {"head": (self._head + self._tail).decode(errors="replace"), "size": self.size}
        # Both cuts may fall inside a character.
        head = codecs.utf_8_decode(self._head, "replace", False)[0]
        tail = (self._tail[:3].lstrip(_CONTINUATION_BYTES) + self._tail[3:]).decode(
            errors="replace"
        )
        redrawn = {"redrawn": self._redrawn.kept()} if self._redrawn else {}
        return {"head": head, "tail": tail, "size": self.size, **self.filing(), **redrawn}

    def _file_away(self, data: bytes) -> None:
        try:
            if self._path and not self._is_filing:
                self._is_filing = True
                os.makedirs(os.path.dirname(self._path), exist_ok=True)
                _drop_oldest(os.path.dirname(self._path), self._room)
                self._file = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644)
                data = bytes(self._head + self._tail) + data
            if self._file >= 0 and self._filed < self._limit:
                self._filed += os.write(self._file, data[: self._limit - self._filed])
        except OSError:
            if self._file >= 0:  # The disk is full. The host reports how much the file holds.
                os.close(self._file)
                self._file = -1


class RedrawnText:
    """Output with only the last version of each line, so that progress bars push nothing out."""

    def __init__(self, so_far: Capture) -> None:
        self._lines = so_far.copy()
        self._open_line = b""

    def add(self, data: bytes) -> None:
        *lines, rest = (self._open_line + data).replace(b"\r\n", b"\n").split(b"\n")
        self._lines.add_exactly(b"".join(_last_version(line) + b"\n" for line in lines))
        self._open_line = _last_version(rest) + b"\r" * rest.endswith(b"\r")
        if len(self._open_line) > _KEPT_AT_EACH_END:
            self._lines.add_exactly(self._open_line)
            self._open_line = b""

    def kept(self) -> wire.Json:
        whole = self._lines.copy()
        whole.add_exactly(self._open_line)
        return whole.kept()


def _last_version(line: bytes) -> bytes:
    """It keeps its carriage return, which tells the host that the line was redrawn."""
    line = line.rstrip(b"\r")
    return line[max(line.rfind(b"\r"), 0) :]


class Backlog:
    """The latest output that has not been sent yet. Reports how much was dropped."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._dropped = 0

    def __len__(self) -> int:
        return len(self._kept)

    def add(self, data: bytes) -> None:
        self._kept += data
        self._dropped += max(0, len(self._kept) - _MAX_PIPE)
        del self._kept[:-_MAX_PIPE]

    def take(self) -> bytes:
        gap = f"\n[… {self._dropped} bytes came too fast for the log …]\n" if self._dropped else ""
        taken, self._kept, self._dropped = gap.encode() + self._kept, bytearray(), 0
        return taken


def _drop_oldest(folder: str, room: int) -> None:
    files = sorted(os.scandir(folder), key=lambda entry: -entry.stat().st_mtime_ns)
    for entry in files:
        room -= entry.stat().st_size
        if room < 0:
            os.unlink(entry.path)
