"""A sandbox for each sample of an Inspect AI task: Task(sandbox="agentic-sandbox")."""

from __future__ import annotations

import base64
import errno
import os
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Literal, overload

import anyio
from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    SandboxEnvironmentLimits,
    SandboxUnavailableError,
    SandboxUserUnsupportedError,
    sandboxenv,
)

from .._errors import DeniedError, InvalidArgumentError, NotFoundError, SandboxLostError
from .._models import Result
from .._sandbox import AsyncSandbox

_FILE_ERRORS = (errno.ENOENT, errno.EACCES, errno.EISDIR, errno.ENOTDIR, errno.ENOSPC, errno.EROFS)
_CANNOT_EXECUTE = 126
# These run through a shell, because only a command can have another user's rights.
_READ = 'set -o pipefail; head -c "$2" -- "$1" | base64 -w0'
_WRITE = 'mkdir -p -- "$(dirname -- "$1")" && cat > "$1"'
_WITH_INPUT = 'exec < "$0" && exec "$@"'


@sandboxenv(name="agentic-sandbox")
class InspectSandbox(SandboxEnvironment):
    """A task's config, as in sandbox=("agentic-sandbox", "python:3.13"), is the image."""

    def __init__(self, sandbox: AsyncSandbox) -> None:
        super().__init__()
        self._sandbox = sandbox

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        if not isinstance(config, str | None):
            raise ValueError("The config of agentic-sandbox is the name of an image.")
        return {"default": cls(await AsyncSandbox.create(image=config))}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        with anyio.CancelScope(shield=True):
            for environment in environments.values():
                await environment.as_type(cls)._sandbox.delete()

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        size = 0

        def count(text: str) -> None:
            nonlocal size
            size += len(text)
            if size > 2 * SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE:  # For both streams.
                limit = SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE_STR
                raise OutputLimitExceededError(limit, None)

        async with self._reading(cmd, input) as command:
            options = {"cwd": cwd, "env": env, "on_stdout": count, "on_stderr": count}
            result = await self._run(command, user, timeout=timeout, **options)
        code = result.exit_code or 0
        if code == _CANNOT_EXECUTE and f"{cmd[0]}: Permission denied" in result.stderr:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), cmd[0])
        return ExecResult(not code, code, result.stdout, result.stderr)

    async def write_file(
        self, file: str, contents: str | bytes, *, user: str | None = None
    ) -> None:
        async with self._reading(["sh", "-c", _WRITE, "sh", file], contents) as command:
            _check(await self._run(command, user), file)

    @overload
    async def read_file(
        self, file: str, text: Literal[True] = True, *, user: str | None = None
    ) -> str: ...

    @overload
    async def read_file(
        self, file: str, text: Literal[False], *, user: str | None = None
    ) -> bytes: ...

    async def read_file(
        self, file: str, text: bool = True, *, user: str | None = None
    ) -> str | bytes:
        limit = SandboxEnvironmentLimits.MAX_READ_FILE_SIZE
        result = await self._run(["bash", "-c", _READ, "bash", file, str(limit + 1)], user)
        content = base64.b64decode(_check(result, file).stdout)
        if len(content) > limit:
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None)
        return content.decode() if text else content

    async def _run(self, command: list[str], user: str | None, **options: Any) -> Result:
        try:
            result = await self._sandbox.exec(command, user=user, **options)
        except SandboxLostError as error:
            raise SandboxUnavailableError(str(error)) from error
        except (DeniedError, InvalidArgumentError, NotFoundError) as error:
            if str(error).startswith("cwd "):
                return Result(stderr=str(error), exit_code=1)
            if user is None or not (isinstance(error, DeniedError) or user in str(error)):
                raise
            raise SandboxUserUnsupportedError(str(error)) from error
        if result.timed_out:
            raise TimeoutError("The command was stopped at its timeout.")
        return result

    @asynccontextmanager
    async def _reading(
        self, command: list[str], content: str | bytes | None
    ) -> AsyncIterator[list[str]]:
        """Wraps the command to read this input from a file, since `stdin` takes only text."""
        if content is None:
            yield command
            return
        path = f"/tmp/.input-{uuid.uuid4().hex}"
        await self._sandbox.write_file(path, content)
        try:
            yield ["/bin/sh", "-c", _WITH_INPUT, path, *command]
        finally:
            with anyio.CancelScope(shield=True):
                await self._sandbox.exec(["rm", "-f", path])


def _check(result: Result, path: str) -> Result:
    if not result.exit_code:
        return result
    for number in _FILE_ERRORS:
        if result.stderr.rstrip().endswith(os.strerror(number)):
            raise OSError(number, os.strerror(number), path)
    raise OSError(f"{path}: {result.stderr.strip()}")
