"""A sandbox as a workspace of Pydantic AI, which derives the file operations from commands."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import anyio
from pydantic_ai.workspaces import (
    CommandResult,
    WorkspaceRef,
    WorkspaceTimeoutError,
    WorkspaceUnavailableError,
)
from pydantic_ai.workspaces.protocol import validate_timeout

from .. import _io
from .._errors import NotFoundError, SandboxLostError
from .._sandbox import AsyncSandbox

_PROVIDER = "agentic-sandbox"


class PydanticAIWorkspace:
    """Its first use attaches to `ref`, or else passes `options` to AsyncSandbox.create.

    The sandbox outlasts a run. Call `delete` when the work is done.
    """

    def __init__(self, ref: WorkspaceRef | None = None, **options: Any) -> None:
        if ref and ref.provider != _PROVIDER:
            raise ValueError(f"That workspace is of {ref.provider}, and not of {_PROVIDER}.")
        self._ref = ref
        self._options = options
        self._sandbox: AsyncSandbox | None = None
        self._opening = asyncio.Lock()

    @property
    def ref(self) -> WorkspaceRef | None:
        return self._ref

    async def working_dir(self) -> str:
        return await self.realpath(".")

    async def realpath(self, path: str) -> str:
        result = await self.run(["realpath", "-m", "--", path])
        if result.exit_code:
            raise OSError(result.stderr.strip())
        return result.stdout.removesuffix("\n")

    async def run(
        self,
        command: str | Sequence[str],
        *,
        shell: bool = False,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> CommandResult:
        if shell != isinstance(command, str):
            raise TypeError("A string needs shell=True, and a list of arguments shell=False.")
        validate_timeout(timeout)
        try:
            result = await (await self._open()).exec(command, env=env, timeout=timeout)
        except (NotFoundError, SandboxLostError) as error:
            raise WorkspaceUnavailableError(str(error)) from error
        if result.timed_out:
            message = "The command was stopped at its timeout."
            raise WorkspaceTimeoutError(message, stdout=result.stdout, stderr=result.stderr)
        exit_code = result.exit_code or 0
        return CommandResult(exit_code=exit_code, stdout=result.stdout, stderr=result.stderr)

    async def delete(self) -> None:
        """It is no error if the sandbox was never made, or is gone already."""
        with suppress(NotFoundError):
            if self._ref:
                await (await self._open()).delete()

    async def _open(self) -> AsyncSandbox:
        async with self._opening:
            if self._sandbox is None:
                # The server finishes a cancelled create, and the new sandbox's id would be lost.
                with anyio.CancelScope(shield=True):
                    await _io.finish(self._find_or_create())
        assert self._sandbox
        return self._sandbox

    async def _find_or_create(self) -> None:
        if self._ref:
            client = self._options.get("client")
            self._sandbox = await AsyncSandbox.from_name(self._ref.id, client=client)
        else:
            self._sandbox = await AsyncSandbox.create(**self._options)
            self._ref = WorkspaceRef(provider=_PROVIDER, id=self._sandbox.id)
