"""The methods of a sandbox that run commands and code."""

from __future__ import annotations

from collections.abc import Mapping

from . import _runs
from ._api import Api
from ._errors import ConflictError
from ._models import Result, present
from ._process import AsyncProcess
from ._runs import Command, OnText


class RunMethods:
    _api: Api
    _env: dict[str, str]
    _main: AsyncProcess | None
    _completion: Result | None

    async def exec(
        self,
        *command: Command,
        stdin: str | None = None,
        env: Mapping[str, str] | None = None,
        cwd: str | None = None,
        user: str | None = None,
        tty: bool = False,
        timeout: float | None = None,
        on_stdout: OnText = None,
        on_stderr: OnText = None,
        capture: bool = True,
    ) -> Result:
        """Runs one string with bash. Several strings, or one list, run without a shell.

        Output is not truncated. With `capture=False` only the callbacks get all of it, which saves
        memory.
        """
        env = {**self._env, **(env or {})} or None
        body = present(
            command=_runs.command_of(command), stdin=stdin, env=env, cwd=cwd, timeout=timeout
        )
        body.update(present(user=user, tty=tty or None))
        return await _runs.run(self._api, "exec", body, on_stdout, on_stderr, capture)

    async def run_code(
        self,
        code: str,
        language: str = "python",
        *,
        timeout: float | None = None,
        on_stdout: OnText = None,
        on_stderr: OnText = None,
        capture: bool = True,
        context: str | None = None,
        restart: bool = False,
    ) -> Result:
        """Variables last between calls, as in a notebook. Each `context` has its own.

        The language is python, javascript, typescript, bash or a Jupyter kernel's.
        """
        body = present(code=code, language=language, timeout=timeout)
        body.update(present(context=context, restart=restart or None))
        return await _runs.run(self._api, "code", body, on_stdout, on_stderr, capture)

    async def start_process(
        self,
        *command: Command,
        env: Mapping[str, str] | None = None,
        cwd: str | None = None,
        user: str | None = None,
        tty: bool = False,
    ) -> AsyncProcess:
        """As `exec`, in the background."""
        env = {**self._env, **(env or {})} or None
        body = present(command=_runs.command_of(command), env=env, cwd=cwd, background=True)
        body.update(present(user=user, tty=tty or None))
        return AsyncProcess(self._api, await self._api.post("exec", **body))

    async def processes(self) -> list[AsyncProcess]:
        found = await self._api.get("processes")
        return [AsyncProcess(self._api, given) for given in found["processes"]]

    async def wait_for_completion(self, timeout: float | None = None) -> Result:
        """Waits for the `command` of `create` or `spawn_child`, and gives its output to 64 MiB.

        On a sandbox that was looked up, it waits for the oldest background process.
        """
        if self._completion is None:
            self._main = self._main or next(iter(await self.processes()), None)
            if self._main is None:
                raise ConflictError("The sandbox was given no command, so none will complete.")
            self._completion = await self._main._outcome(timeout)
        return self._completion
