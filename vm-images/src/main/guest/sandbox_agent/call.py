"""What running a command and running code share: output, the deadline and the one way to stop."""

from __future__ import annotations

import time

from . import wire
from .guest import Guest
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


class Call:
    def __init__(self, guest: Guest, stream: Stream, request: wire.Json) -> None:
        self._guest = guest
        self._stream = stream
        self._timeout: float = request.get("timeout", NEVER)
        self._started = time.monotonic()
        self._timed_out = False
        self._pumps: list[Pump] = []
        stem = request.get("output_name")
        self._captures = {
            kind: Capture(stem and f"{guest.output_folder}/{stem}.{suffix}", guest.output_room)
            for kind, suffix in ((wire.DATA, "stdout"), (wire.ERROR_DATA, "stderr"))
        }
        self.throttle = stream if request.get("stream") else None
        self.tag = guest.processes.new_tag()

    def sink(self, kind: int) -> Sink:
        capture = self._captures[kind]
        if not self.throttle:
            return capture.add

        def pass_on(data: bytes) -> None:
            capture.add(data)
            self._stream.send(kind, data)

        return pass_on

    def read_from(self, stdout: int, stderr: int) -> None:
        self._pumps = [
            Pump(self._guest.loop, fd, self.sink(kind), self.throttle)
            for kind, fd in ((wire.DATA, stdout), (wire.ERROR_DATA, stderr))
        ]

    async def supervise(self, done: Callable[[], bool], survivor: Process | None = None) -> None:
        """Waits for the work. On timeout or cancel, interrupts it and then kills its tree.

        The survivor, an interpreter, is spared if it gave in to the interrupt.
        """
        guest = self._guest
        guest.disk.calls_running += 1
        try:
            await until(lambda: done() or self._stream.cancelled, self._timeout)
            if done():
                return
            self._timed_out = not self._stream.cancelled
            # More than once, because system() and shells swallow an interrupt that ends a child.
            for _ in range(_INTERRUPTS):
                guest.processes.interrupt(self.tag)
                if await until(done, _SECONDS_PER_INTERRUPT * guest.patience):
                    break
            await guest.processes.kill(self.tag, spare=survivor if done() else None)
            await until(done, guest.patience)
        finally:
            guest.disk.calls_running -= 1

    async def outcome(self) -> wire.Json:
        duration = time.monotonic() - self._started
        for pump in self._pumps:
            pump.redirect(discard)
        await self._guest.disk.refresh()
        limits = self._guest.counters.newly_hit()
        return {
            "stdout": self._captures[wire.DATA].finish(),
            "stderr": self._captures[wire.ERROR_DATA].finish(),
            "timed_out": self._timed_out,
            "duration_us": round(duration * 1e6),
            "limits_hit": [*limits, "disk"] if self._guest.disk.full else limits,
        }
