"""One connection to the host, and the streams that share it."""

from __future__ import annotations

import os
import select

from . import wire
from .loop import Loop, pause, until

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


_MAX_READ = 1 << 18
_SMALL_FRAME = 4096
_PORT_PAUSE = 0.01


class Stream:
    """One request: its input, its output within the host's window, and its exit frame."""

    def __init__(self, link: Link, number: int) -> None:
        self._link = link
        self._number = number
        self._credit = wire.WINDOW
        self._backlog: list[tuple[int, bytes]] = []
        self._inbox: list[bytes] = []
        self._consumed = 0
        self._input_ended = False
        self._abandoned = self._finished = False
        self.cancelled = False
        self.unwanted = False
        """The host has closed its end, and takes no more output."""

    @property
    def congested(self) -> bool:
        return bool(self._backlog)

    def send(self, kind: int, data: bytes) -> None:
        if self._finished:
            return
        for start in range(0, len(data), wire.WINDOW // 4):
            self._backlog.append((kind, data[start : start + wire.WINDOW // 4]))
        self._flush()

    def send_empty(self) -> None:
        if not self._finished:
            self._backlog.append((wire.DATA, b""))
            self._flush()

    def limit_window(self, size: int) -> None:
        self._credit = size

    def finish(self, outcome: wire.Json) -> None:
        self._input_ended = self._finished = True
        self._backlog.append((wire.EXIT, wire.encode(outcome)))
        self._flush()

    async def read(self) -> bytes:
        """Gives the next piece of input, or nothing at its end or after a cancel."""
        await until(lambda: self._inbox or self._input_ended or self.cancelled)
        data = b"" if self.cancelled else b"".join(self._inbox)
        self._inbox.clear()
        self._consumed += len(data)
        if self._consumed >= wire.WINDOW // 4 and not self._input_ended:
            self._link.send(self._number, wire.CREDIT, wire.COUNT.pack(self._consumed))
            self._consumed = 0
        return data

    def receive(self, kind: int, payload: bytes) -> None:
        if kind == wire.DATA:
            self._inbox.append(payload)
        elif kind == wire.END:
            self._input_ended = True
        elif kind == wire.CREDIT:
            self._credit += wire.COUNT.unpack(payload)[0]
        elif kind == wire.CANCEL:
            self.cancelled = True
        elif kind == wire.EXIT:
            self.unwanted = self._input_ended = True
        self._flush()

    def end_input(self) -> None:
        self._inbox.clear()
        self._input_ended = True

    def abandon(self) -> None:
        self.cancelled = self._abandoned = True
        self._flush()

    def _flush(self) -> None:
        if self._abandoned:
            self._backlog.clear()
        while self._backlog:
            kind, data = self._backlog[0]
            if kind == wire.EXIT:
                self._link.streams.pop(self._number, None)
                self._link.send(self._number, kind, data)
            elif not self.cancelled and not self.unwanted:
                if len(data) + wire.FRAME_COST > self._credit:
                    return
                self._credit -= len(data) + wire.FRAME_COST
                self._link.send(self._number, kind, data)
            del self._backlog[0]


class Link:
    def __init__(
        self,
        loop: Loop,
        fds: tuple[int, int],
        on_frame: Callable[[Link, int, int, bytes], None],
        on_close: Callable[[Link], None],
    ) -> None:
        self._loop = loop
        self._input, self._output = fds
        self._on_frame = on_frame
        self._on_close = on_close
        self._received = bytearray()
        self._unsent = bytearray()
        self._closed = False
        self._data_left = self._data_stream = 0
        self.streams: dict[int, Stream] = {}
        for fd in fds:
            os.set_blocking(fd, False)
        loop.on_readable(self._input, self._read)

    def send(self, number: int, kind: int, payload: bytes) -> None:
        if self._closed:
            return
        header = wire.HEADER.pack(len(payload), number, kind)
        written = 0
        if len(payload) > _SMALL_FRAME and not self._unsent:  # Spares copying it to the buffer.
            try:
                written = os.writev(self._output, (header, payload))
            except OSError:
                written = 0  # _write meets the same error, and handles it.
        self._unsent += header[written:]
        self._unsent += memoryview(payload)[max(0, written - len(header)) :]
        if self._unsent:
            self._write()

    def abandon_streams(self) -> None:
        """Cancels the requests in flight, because the host can no longer receive answers."""
        while self.streams:
            self.streams.popitem()[1].abandon()

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        self._loop.on_readable(self._input, None)
        self._loop.on_writable(self._output, None)
        for fd in {self._input, self._output}:
            os.close(fd)
        self.abandon_streams()
        self._on_close(self)

    def _on_hang_up(self) -> None:
        self.close()

    def _write(self) -> None:
        try:
            del self._unsent[: os.write(self._output, self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()  # The reading side sees the end and closes.
        self._loop.on_writable(self._output, self._write if self._unsent else None)

    def _next_read_size(self) -> int:
        """Reads little at a frame's start, so most of a large frame gets a read of its own."""
        if self._data_left:
            return min(self._data_left, _MAX_READ)
        return _MAX_READ if len(self._received) > wire.HEADER.size else _SMALL_FRAME

    def _pass_on(self, data: bytes) -> None:
        """A large frame goes to its stream as it comes, which spares copying it twice."""
        self._data_left -= len(data)
        if data and self._data_stream in self.streams:
            self.streams[self._data_stream].receive(wire.DATA, data)

    def _read(self) -> None:
        try:
            data = os.read(self._input, self._next_read_size())
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self._on_hang_up()
            return
        if self._data_left:
            self._pass_on(data)
            return
        self._received += data
        while len(self._received) >= wire.HEADER.size and not self._closed:
            length, number, kind = wire.HEADER.unpack_from(self._received)
            end = wire.HEADER.size + length
            if len(self._received) < end:
                if kind == wire.DATA and length > _SMALL_FRAME:
                    self._data_left, self._data_stream = length, number
                    self._pass_on(bytes(memoryview(self._received)[wire.HEADER.size :]))
                    self._received.clear()
                return
            payload = bytes(memoryview(self._received)[wire.HEADER.size : end])
            del self._received[:end]
            if number in self.streams:
                self.streams[number].receive(kind, payload)
            else:
                self._on_frame(self, number, kind, payload)


class PortLink(Link):
    """A serial port, which has no connections and reports a hang-up while no host is there.

    The hang-up is reported separately from the data and can arrive after the next host's first
    bytes, so it is ignored. Only a hello marks the start of a new host.
    """

    def _on_hang_up(self) -> None:
        self._loop.on_readable(self._input, None)
        self._loop.start(self._await_host())

    async def _await_host(self) -> None:
        hang_up = select.poll()
        hang_up.register(self._input, 0)
        while hang_up.poll(0):
            await pause(_PORT_PAUSE)
        self._loop.on_readable(self._input, self._read)
