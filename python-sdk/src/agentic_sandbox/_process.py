"""Commands in the background."""

from __future__ import annotations

from dataclasses import replace

from . import _files
from ._api import Api
from ._blocking import Facade, method
from ._deadline import Deadline
from ._errors import WaitTimeoutError
from ._models import Json, Result, decode_result, present


class AsyncProcess:
    """`read`, `wait` and `kill` return the output since the previous call, truncated if long."""

    def __init__(self, api: Api, given: Json) -> None:
        self._api = api
        self._name = str(given["process"])
        # Every request consumes output on the server, even if the caller receives none.
        self._unread = Result()
        self._keep(given)

    @property
    def name(self) -> str:
        return self._name

    async def read(self) -> Result:
        await self._act("read")
        return self._take()

    async def write(self, text: str = "", *, close_stdin: bool = False) -> None:
        if text or close_stdin:
            await self._act("write", **present(input=text or None, close_stdin=close_stdin or None))

    async def wait(self, timeout: float | None = None, *, until: str | None = None) -> Result:
        """Waits for its end, or for a text in its output. A WaitTimeoutError loses no output."""
        deadline = Deadline(timeout)
        if self._shows(until):
            return await self.read()
        while True:
            timed_out = await self._act("wait", **present(timeout=deadline.slice(), until=until))
            if not timed_out or self._shows(until):
                return self._take()
            if deadline.is_over():
                raise WaitTimeoutError(f"The process {self.name} still runs after {timeout} s.")

    async def kill(self, signal: str | None = None) -> Result:
        """Kills the process, or sends a signal such as "INT", which it may survive."""
        await self._act("kill", **present(signal=signal))
        return self._take()

    def __repr__(self) -> str:
        return f"<AsyncProcess {self.name}>"

    async def _outcome(self, timeout: float | None) -> Result:
        result = await self.wait(timeout)

        async def whole(text: str, file: str | None) -> str:
            return (await _files.read(self._api, file)).decode(errors="replace") if file else text

        return replace(
            result,
            stdout=await whole(result.stdout, result.stdout_file),
            stderr=await whole(result.stderr, result.stderr_file),
            truncated=result.truncated and not (result.stdout_file or result.stderr_file),
        )

    async def _act(self, action: str, **arguments: object) -> bool:
        given = await self._api.post("processes", self.name, action=action, **arguments)
        self._keep(given)
        return bool(given["timed_out"])

    def _shows(self, text: str | None) -> bool:
        return text is not None and (text in self._unread.stdout or text in self._unread.stderr)

    def _keep(self, given: Json) -> None:
        old, new = self._unread, decode_result({"images": [], **given})
        self._unread = replace(
            new,
            timed_out=False,
            stdout=old.stdout + new.stdout,
            stderr=old.stderr + new.stderr,
            stdout_file=new.stdout_file or old.stdout_file,
            stderr_file=new.stderr_file or old.stderr_file,
            truncated=old.truncated or new.truncated,
            notices=old.notices + new.notices,
        )

    def _take(self) -> Result:
        taken, self._unread = self._unread, Result()
        return taken


class Process(Facade[AsyncProcess]):
    """`read`, `wait` and `kill` return the output since the previous call, truncated if long."""

    def __init__(self, inner: AsyncProcess) -> None:
        self._inner = inner

    @property
    def name(self) -> str:
        return self._inner.name

    read = method(AsyncProcess.read)
    write = method(AsyncProcess.write)
    wait = method(AsyncProcess.wait)
    kill = method(AsyncProcess.kill)
