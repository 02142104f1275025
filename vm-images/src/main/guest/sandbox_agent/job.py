"""One background process and its output."""

from __future__ import annotations

import time

from . import wire
from .call import Call
from .context import Context
from .feed import Feed
from .link import Stream
from .loop import until
from .output import Backlog, Capture, discard
from .processes import Process

_SHOWN_COMMAND = 120
_STREAMS = {"stdout": wire.DATA, "stderr": wire.ERROR_DATA}


class Job:
    """Keeps the head and tail of what nobody has read yet, and all output in files."""

    def __init__(
        self, context: Context, call: Call, process: Process, feed: Feed, request: wire.Json
    ) -> None:
        command = request["command"]
        self._context = context
        self.process = process
        self.feed = feed
        self.tag = call.tag
        self.command = (command if isinstance(command, str) else " ".join(command))[:_SHOWN_COMMAND]
        self.followers: list[Stream] = []
        """Attached streams. The process writes no faster than the slowest of them reads."""
        self.is_drained = False
        self.is_start_command = bool(request.get("is_start_command"))
        self.is_end_logged = not context.is_logged
        self._unlogged = {kind: Backlog() for kind in _STREAMS.values()}
        self._call: str = request.get("call", "")
        self._label: str = request.get("label", "")
        self._is_private = bool(request.get("private"))
        self.recent = b""
        self._started = call.started
        self._unread = {name: Capture(None) for name in _STREAMS}
        self._logs = {name: call.log_of(kind) for name, kind in _STREAMS.items()}
        self._pumps = dict(zip(_STREAMS, call.pumps))
        self._searches: list[Search] = []
        for name, pump in self._pumps.items():
            pump.hand_over(lambda data, name=name: self._add(name, data), self)  # type: ignore[misc]
        context.loop.start(self._close_at_end())

    @property
    def congested(self) -> bool:
        return any(stream.congested for stream in self.followers)

    def search(self, text: str) -> Search:
        search = Search(text)
        for name, unread in self._unread.items():
            for part in unread.parts():
                search.add(name, part)
        self._searches = [*(other for other in self._searches if not other.over), search]
        return search

    def status(self) -> wire.Json:
        ended = {"exit_code": self.process.exit_code} if self.process.ended() else {}
        return {"command": self.command, "running": not ended, "pid": self.process.pid, **ended}

    def describe(self) -> wire.Json:
        return {**self.status(), "label": self._label}

    def take_output(self) -> wire.Json:
        self._drain()
        unread, self._unread = self._unread, {name: Capture(None) for name in _STREAMS}
        output = {}
        for name, capture in unread.items():
            if not self.process.ended():
                self._unread[name].add(capture.take_half_character())
            output[name] = {**capture.finish(), **self._logs[name].filing()}
        duration = round(((self.process.ended_at or time.monotonic()) - self._started) * 1e6)
        return {**self.status(), **output, "duration_us": duration}

    def unlogged_bytes(self) -> int:
        return sum(map(len, self._unlogged.values()))

    def has_news(self) -> bool:
        """Whether the log lacks its latest output or its end."""
        return bool(self.unlogged_bytes()) or (self.is_drained and not self.is_end_logged)

    def send_to_log(self, stream: Stream, name: str) -> None:
        """Each frame starts with a line of JSON that names the process."""
        header = {"process": name, "call": self._call}
        for kind, backlog in self._unlogged.items():
            data = backlog.take()
            for start in range(0, len(data), wire.CHUNK):
                stream.send(kind, wire.encode(header) + b"\n" + data[start : start + wire.CHUNK])
        if self.is_drained and not self.is_end_logged:
            self.is_end_logged = True
            end = {**header, "exit_code": self.process.exit_code}
            stream.send(wire.DATA, wire.encode(end) + b"\n")

    def forget(self) -> None:
        for pump in self._pumps.values():
            pump.redirect(discard)

    def _drain(self) -> None:
        for pump in self._pumps.values():
            pump.drain()

    def _add(self, name: str, data: bytes) -> None:
        for stream in self.followers:
            stream.send(_STREAMS[name], data)
        if self._is_private:
            return
        self._unread[name].add(data)
        self._logs[name].add(data)
        self.recent = data
        if self._context.is_logged:
            self._unlogged[_STREAMS[name]].add(data)
        for search in self._searches:
            search.add(name, data)

    async def _close_at_end(self) -> None:
        await until(self.process.ended)
        self.feed.end()
        self._drain()
        self.is_drained = True
        for log in self._logs.values():
            log.finish()


class Search:
    """Looks for text that may arrive in pieces."""

    def __init__(self, text: str) -> None:
        self._text = text.encode()
        self._ends = dict.fromkeys(_STREAMS, b"")
        self.found = self.over = False

    def add(self, name: str, data: bytes) -> None:
        window = self._ends[name] + data
        self.found = self.found or self._text in window
        self._ends[name] = window[-len(self._text) :]
