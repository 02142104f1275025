"""Tasks that each get a sandbox of their own."""

from __future__ import annotations

import asyncio
import functools
import inspect
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Any, Concatenate, ParamSpec, TypeVar, overload

from . import _io
from ._errors import ConflictError, InvalidArgumentError, SandboxError
from ._futures import PoolFuture, PoolTask
from ._image import Image
from ._models import Result
from ._runs import Command
from ._sandbox import AsyncSandbox
from ._sync_sandbox import Sandbox

_P = ParamSpec("_P")
_T = TypeVar("_T")
_CLOSED = "The pool is closed. Make a new one."


class AgentPool:
    """Runs each task in a new sandbox, or a new child of `parent`, and deletes it afterwards.

    `options` are those of Sandbox.create, or of spawn_child. Leaving `with` waits for the tasks, or
    after an exception ends them.
    """

    def __init__(
        self, max_concurrent: int = 5, *, parent: Sandbox | None = None, **options: Any
    ) -> None:
        create = parent.spawn_child if parent else Sandbox.create
        _check(max_concurrent, create, options)
        self._create = functools.partial(create, **options)
        self._threads = ThreadPoolExecutor(max_concurrent, "agent-pool")
        self._lock = threading.Lock()
        self._in_use: set[Sandbox] = set()
        self._is_closed = False
        self._is_cancelled = False

    @overload
    def submit(
        self, task: Callable[Concatenate[Sandbox, _P], _T], /, *args: _P.args, **kwargs: _P.kwargs
    ) -> Future[_T]: ...

    @overload
    def submit(self, task: Command, /, *args: str, **kwargs: Any) -> Future[Result]: ...

    @overload
    def submit(
        self, task: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs
    ) -> PoolFuture[_T]: ...

    def submit(self, task: Any, /, *args: Any, **kwargs: Any) -> Future[Any]:
        """Takes a function whose first argument is the sandbox, or what `exec` takes.

        A function that takes only the given arguments gets no sandbox, and may return one.
        """
        if not callable(task):
            task, args = Sandbox.exec, (task, *args)
        future: PoolFuture[Any] = PoolFuture()

        def run() -> None:
            try:
                if not future.set_running_or_notify_cancel():
                    return
                if _takes_sandbox(task, args, kwargs):
                    future.set_result(self._run(lambda sandbox: task(sandbox, *args, **kwargs)))
                else:
                    future.set_result(task(*args, **kwargs))
            except BaseException as failure:
                future.set_exception(failure)

        def drop(queued: Future[None]) -> None:
            if queued.cancelled():
                future.cancel()
                future.set_running_or_notify_cancel()

        with self._lock:
            if self._is_closed:
                raise ConflictError(_CLOSED)
            self._threads.submit(run).add_done_callback(drop)
        return future

    def close(self, *, cancel: bool = False) -> None:
        """Waits until no sandbox is left. `cancel` drops waiting tasks and ends running ones."""
        with self._lock:
            self._is_closed = True
        try:
            if cancel:
                self._cancel()
            self._threads.shutdown()
        except KeyboardInterrupt:
            self._cancel()
            raise

    def __enter__(self) -> AgentPool:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        self.close(cancel=failure is not None)

    def _run(self, task: Callable[[Sandbox], _T]) -> _T:
        with self._create() as sandbox:
            with self._lock:
                if self._is_cancelled:
                    raise CancelledError
                self._in_use.add(sandbox)
            try:
                return task(sandbox)
            finally:
                with self._lock:
                    self._in_use.remove(sandbox)

    def _cancel(self) -> None:
        """A thread cannot be cancelled, but its calls fail once its sandbox is gone."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._is_cancelled = True
            in_use = list(self._in_use)
        for sandbox in in_use:
            # The sandbox's own task retries the delete and reports any failure.
            with suppress(SandboxError):
                sandbox.delete()


class AsyncAgentPool:
    """AgentPool for asyncio. A task that is cancelled deletes its sandbox too."""

    def __init__(
        self, max_concurrent: int = 5, *, parent: AsyncSandbox | None = None, **options: Any
    ) -> None:
        self._create = parent.spawn_child if parent else AsyncSandbox.create
        _check(max_concurrent, self._create, options)
        self._builds = parent is None
        self._options = options
        self._room = asyncio.Semaphore(max_concurrent)
        self._tasks: set[asyncio.Task[Any]] = set()
        self._is_closed = False

    @overload
    def submit(
        self,
        task: Callable[Concatenate[AsyncSandbox, _P], Awaitable[_T]],
        /,
        *args: _P.args,
        **kwargs: _P.kwargs,
    ) -> asyncio.Task[_T]: ...

    @overload
    def submit(self, task: Command, /, *args: str, **kwargs: Any) -> asyncio.Task[Result]: ...

    @overload
    def submit(
        self, task: Callable[_P, Awaitable[_T]], /, *args: _P.args, **kwargs: _P.kwargs
    ) -> PoolTask[_T]: ...

    def submit(self, task: Any, /, *args: Any, **kwargs: Any) -> asyncio.Task[Any]:
        """As AgentPool's, with async functions."""
        if self._is_closed:
            raise ConflictError(_CLOSED)
        if not callable(task):
            task, args = AsyncSandbox.exec, (task, *args)

        async def run() -> Any:
            async with self._room:
                if not _takes_sandbox(task, args, kwargs):
                    return await task(*args, **kwargs)
                async with self._sandbox() as sandbox:
                    return await task(sandbox, *args, **kwargs)

        started = PoolTask(run(), loop=asyncio.get_running_loop())
        self._tasks.add(started)
        started.add_done_callback(self._tasks.discard)
        return started

    async def close(self, *, cancel: bool = False) -> None:
        """Waits until no sandbox is left. `cancel` cancels the tasks first."""
        self._is_closed = True
        try:
            if self._tasks and not cancel:
                await asyncio.wait(self._tasks)
        finally:
            if left := [task for task in self._tasks if task.cancel()]:
                await _io.finish(asyncio.wait(left))

    async def __aenter__(self) -> AsyncAgentPool:
        return self

    async def __aexit__(self, failure: object, *details: object) -> None:
        await self.close(cancel=failure is not None)

    @asynccontextmanager
    async def _sandbox(self) -> AsyncIterator[AsyncSandbox]:
        options = dict(self._options)
        # Builds first, because a build takes too long to defer a cancellation.
        if self._builds and isinstance(image := options.get("image"), Image):
            options["image"] = await image.build_async(
                on_log=options.get("on_build_log"), client=options.get("client")
            )
        made: list[AsyncSandbox] = []

        async def create() -> None:
            made.append(await self._create(**options))

        try:
            # The server finishes a cancelled create, and the new sandbox's id would be lost.
            await _io.finish(create())
            yield made[0]
        finally:
            if made:
                await _io.finish(made[0].delete())


def _takes_sandbox(task: Callable[..., object], args: tuple[Any, ...], kwargs: Any) -> bool:
    """Whether to pass the task a sandbox. True if its signature allows both forms."""
    try:
        inspect.signature(task).bind(None, *args, **kwargs)
    except TypeError:
        return False
    except ValueError:  # It has no signature.
        pass
    return True


def _check(max_concurrent: int, create: Callable[..., object], options: dict[str, Any]) -> None:
    if max_concurrent < 1:
        raise InvalidArgumentError("max_concurrent must be 1 or more.")
    for unique in ("name", "idempotency_key"):
        if unique in options:
            raise InvalidArgumentError(f"A pool's sandboxes cannot share one {unique}.")
    inspect.signature(create).bind(**options)
