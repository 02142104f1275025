"""The futures that a pool's `submit` returns. They can also wait for a sandbox's command."""

from __future__ import annotations

import asyncio
from concurrent.futures import Future
from typing import TypeVar

from ._errors import ConflictError
from ._models import Result
from ._sandbox import AsyncSandbox
from ._sync_sandbox import Sandbox

_T = TypeVar("_T")
_S = TypeVar("_S")


class PoolFuture(Future[_T]):
    def wait_for_completion(self, timeout: float | None = None) -> Result:
        """Waits for the task, and then for at most `timeout` for its sandbox's command."""
        return _require(self.result(), Sandbox).wait_for_completion(timeout)

    def delete(self) -> None:
        _require(self.result(), Sandbox).delete()


class PoolTask(asyncio.Task[_T]):
    async def wait_for_completion(self, timeout: float | None = None) -> Result:
        """Waits for the task, and then for at most `timeout` for its sandbox's command."""
        return await _require(await self, AsyncSandbox).wait_for_completion(timeout)

    async def delete(self) -> None:
        await _require(await self, AsyncSandbox).delete()


def _require(result: object, kind: type[_S]) -> _S:
    if not isinstance(result, kind):
        raise ConflictError(f"The task returned a {type(result).__name__}, and no sandbox.")
    return result
