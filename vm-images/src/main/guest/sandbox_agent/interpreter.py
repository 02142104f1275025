"""A long-lived interpreter process and its control pipes, which are apart from its output."""

from __future__ import annotations

import os

from . import wire
from .call import Call
from .context import Context
from .errors import RefusalError
from .loop import until
from .output import Capture, Pump

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .output import Sink
    from .processes import Command

# High, so that `exec 3>file` and its like cannot hit them. The runners name the same numbers.
_REQUESTS_FD = 61
_REPLIES_FD = 62
_MAX_REPLY = 48 << 20
_GAP = "\n[… more output from between the calls was dropped …]\n"


class Interpreter:
    """A runner writes one line of JSON when it is ready, and one after each request."""

    def __init__(self, context: Context, command: Command, stdin: bytes) -> None:
        self._context = context
        self._received = bytearray()
        self._unsent = bytearray()
        self._stray = Capture(None), Capture(None)
        self.tag = context.processes.new_tag()
        """Of the processes that it starts outside any call, such as a kernel."""
        self.busy = False
        self.ready = False
        self.used = False
        self.cells = 0
        """Those whose caller asked for their number."""
        self.call_pipes: list[Pump] = []
        self.call_pipes_pid = 0
        """The newest process id when those pipes were made."""
        program = os.memfd_create("runner")
        os.pwrite(program, stdin, 0)
        requests, self._requests = os.pipe()
        replies, replies_end = os.pipe()
        stdout, stdout_end = os.pipe()
        stderr, stderr_end = os.pipe()
        os.set_blocking(self._requests, False)
        self._replies = Pump(context.loop, replies, self._receive)
        self._outputs = [
            Pump(context.loop, fd, capture.add)
            for fd, capture in zip((stdout, stderr), self._stray)
        ]
        fds = {0: program, 1: stdout_end, 2: stderr_end}
        fds.update({_REQUESTS_FD: requests, _REPLIES_FD: replies_end})
        try:
            folder = context.workdir if os.access(context.workdir, os.X_OK) else "/"
            self.process = context.processes.spawn(
                command, context.environment, folder, fds, self.tag
            )
        except BaseException:
            self.close()
            raise
        finally:
            for fd in fds.values():
                os.close(fd)

    def answered(self) -> bool:
        return self._received.endswith(b"\n") or self.process.ended()

    def take_reply(self) -> wire.Json | None:
        """Returns None if the interpreter died, or wrote something that is not a reply."""
        if not self._received.endswith(b"\n"):
            self._replies.drain()  # It may have ended with the reply still in the pipe.
        line, self._received = bytes(self._received), bytearray()
        try:
            reply = wire.decode(line)
        except ValueError:
            return None
        return reply if isinstance(reply, dict) else None

    async def wait_until_ready(self, timeout: float) -> None:
        await until(self.answered, timeout)
        self.ready = self.take_reply() is not None
        if not self.ready:
            raise RefusalError(
                "not_ready",
                "The interpreter did not start. Try again, or use exec. "
                f"A Python must be 3.9 or later. {self.complaint()}",
            )

    def complaint(self) -> str:
        """Returns the tail of what the interpreter wrote to stderr outside a call."""
        self._outputs[1].drain()
        return str(self._stray[1].kept()["head"][-500:])

    def send(self, request: bytes) -> None:
        self._unsent += request
        self._write()

    def lend_output(self, call: Call) -> None:
        """Sends the process's own output to a call, after what it wrote since the last one."""
        for pump, stray, kind in zip(self._outputs, self._stray, (wire.DATA, wire.ERROR_DATA)):
            sink: Sink = call.sink(kind)
            pump.hand_over(sink, call.throttle)
            if stray.size:
                kept = stray.finish()
                sink((kept["head"] + (_GAP + kept["tail"] if "tail" in kept else "")).encode())

    def reclaim_output(self) -> None:
        if self._stray[0].size or self._stray[1].size:
            self._stray = Capture(None), Capture(None)
        for pump, stray in zip(self._outputs, self._stray):
            pump.redirect(stray.add)

    def close(self) -> None:
        self._replies.close()
        self._context.loop.on_writable(self._requests, None)
        os.close(self._requests)

    def _receive(self, data: bytes) -> None:
        if len(self._received) > _MAX_REPLY:
            self._received.clear()
        self._received += data

    def _write(self) -> None:
        try:
            del self._unsent[: os.write(self._requests, self._unsent)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._unsent.clear()
        self._context.loop.on_writable(self._requests, self._write if self._unsent else None)
