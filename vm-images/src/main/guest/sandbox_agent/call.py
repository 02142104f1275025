"""Output, deadline and cancellation handling that commands and code share."""

from __future__ import annotations

import time

from sandbox_common.quick import signal

from . import wire
from .context import Context
from .link import Stream
from .loop import NEVER, until
from .output import Capture, Pump, discard
from .processes import Process

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .output import Sink

_INTERRUPTS = 4
_SECONDS_PER_INTERRUPT = 0.3
_PROGRESS_SECONDS = 0.25
_PROGRESS_BYTES = 1000


class Call:
    def __init__(self, context: Context, stream: Stream, request: wire.Json) -> None:
        self._context = context
        self._stream = stream
        self._timeout: float = request.get("timeout", NEVER)
        self.started = time.monotonic()
        self._timed_out = self._over = False
        self._recent = b""
        self._reports_progress = bool(request.get("progress"))
        self.pumps: list[Pump] = []
        stem = request.get("output_name")
        self._captures = {
            kind: Capture(stem and f"{context.output_folder}/{stem}.{suffix}", context.output_room)
            for kind, suffix in ((wire.DATA, "stdout"), (wire.ERROR_DATA, "stderr"))
        }
        self.throttle = stream if request.get("stream") else None
        self.tag = context.processes.new_tag()

    def seconds_allowed(self) -> float | None:
        return None if self._timeout == NEVER else self._timeout

    def sink(self, kind: int) -> Sink:
        capture = self._captures[kind]

        def keep(data: bytes) -> None:
            capture.add(data)
            if self.throttle:
                self._stream.send(kind, data)
            elif self._reports_progress:
                self._recent = (self._recent + data[-_PROGRESS_BYTES:])[-_PROGRESS_BYTES:]

        return keep

    def read_from(self, stdout: int, stderr: int) -> None:
        self.pumps = [
            Pump(self._context.loop, fd, self.sink(kind), self.throttle)
            for kind, fd in ((wire.DATA, stdout), (wire.ERROR_DATA, stderr))
        ]

    def take_over(self, pumps: list[Pump]) -> None:
        """Reuses an earlier call's pipes. Output still in them is not part of this call."""
        self.pumps = pumps
        for kind, pump in zip((wire.DATA, wire.ERROR_DATA), pumps):
            pump.redirect(self.sink(kind), self.throttle)

    def log_of(self, kind: int) -> Capture:
        """Returns the capture for background use, which writes all output to a file."""
        self._captures[kind].file_everything()
        return self._captures[kind]

    async def wait(self, done: Callable[[], bool]) -> None:
        """Waits for the work, its timeout or a cancel."""
        if self._reports_progress:
            self._context.loop.start(
                report_progress(self._stream, self._take_recent, lambda: self._over)
            )
        self._context.disk.calls_running += 1
        try:
            await until(lambda: done() or self._stream.cancelled, self._timeout)
        finally:
            self._over = True
            self._context.disk.calls_running -= 1

    async def stop(self, done: Callable[[], bool], survivor: Process | None = None) -> None:
        """Interrupts work that is not done, and then kills its tree.

        `survivor`, an interpreter, is not killed if the interrupt stopped its work.
        """
        if done():
            return
        context = self._context
        self._timed_out = not self._stream.cancelled
        # More than once, because system() and shells swallow an interrupt that ends a child.
        for _ in range(_INTERRUPTS):
            context.processes.send_to_call(self.tag, signal.SIGINT)
            if self.throttle:
                # An interpreter flushes before it answers, which a paused reader would prevent.
                for pump in self.pumps:
                    pump.drain()
            if await until(done, _SECONDS_PER_INTERRUPT * context.patience):
                break
        await context.processes.kill(self.tag, spare=survivor if done() else None)
        await until(done, context.patience)

    def so_far(self) -> wire.Json:
        return {
            "stdout": self._captures[wire.DATA].kept(),
            "stderr": self._captures[wire.ERROR_DATA].kept(),
            "timed_out": self._timed_out,
            "duration_us": round((time.monotonic() - self.started) * 1e6),
        }

    async def outcome(self) -> wire.Json:
        for pump in self.pumps:
            pump.redirect(discard)
        outcome = self.so_far()
        for capture in self._captures.values():
            capture.close()
        return {**outcome, **await self._context.limits_hit()}

    def _take_recent(self) -> bytes:
        recent, self._recent = self._recent, b""
        return recent


async def report_progress(
    stream: Stream, take_recent: Callable[[], bytes], over: Callable[[], bool]
) -> None:
    """Sends the latest output periodically, however much there is."""
    while not await until(over, _PROGRESS_SECONDS):
        if not stream.congested and (recent := take_recent()):
            stream.send(wire.DATA, recent[-_PROGRESS_BYTES:])
