"""One asyncio loop for all cells, which also runs between them.

A cell that awaits nothing runs outside the loop. So asyncio.run() works in it, as do libraries
that refuse to run inside a loop.
"""

from __future__ import annotations

import asyncio
import traceback
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any


class EventLoop:
    def __init__(self) -> None:
        self._tasks: weakref.WeakSet[asyncio.Task[Any]] = weakref.WeakSet()
        self._loop = self._create()
        asyncio.set_event_loop(self._loop)

    def make_current(self) -> None:
        """asyncio.run() leaves the thread without a loop. One that the user has set stays."""
        if self._loop.is_closed():
            self._loop = self._create()
        with suppress(RuntimeError):
            if not asyncio.get_event_loop().is_closed():
                return
        asyncio.set_event_loop(self._loop)

    def create_task(self, coroutine: Any, **options: Any) -> asyncio.Task[Any]:
        """Replaces asyncio.create_task, which refuses to work outside a running loop."""
        return asyncio.get_event_loop().create_task(coroutine, **options)

    def run(self, coroutine: Any) -> object:
        self.make_current()
        task = self._loop.create_task(coroutine)
        self._tasks.discard(task)
        try:
            with _no_running_loop():
                return self._loop.run_until_complete(task)
        finally:
            task.cancel()  # After an interrupt it would otherwise resume in a later call.

    def run_until_readable(self, fd: int) -> None:
        self.make_current()
        loop, is_readable = self._loop, False

        def stop() -> None:
            nonlocal is_readable
            is_readable = True
            loop.stop()

        loop.add_reader(fd, stop)
        while not is_readable:
            try:
                with _no_running_loop():
                    loop.run_forever()
            except (KeyboardInterrupt, SystemExit):  # asyncio lets only these two out of a task.
                traceback.print_exc()
        loop.remove_reader(fd)

    def take_failures(self) -> list[str]:
        """asyncio itself reports a failed task only once no variable holds it."""
        notes = []
        for task in [task for task in self._tasks if task.done()]:
            self._tasks.discard(task)
            if task._log_traceback:
                name = getattr(task.get_coro(), "__qualname__", task.get_name())
                notes.append(f"The task {name}, which nothing awaits, raised {task.exception()!r}.")
        return notes

    def _create(self) -> asyncio.AbstractEventLoop:
        def make_task(loop: Any, coroutine: Any, **options: Any) -> asyncio.Task[Any]:
            task: asyncio.Task[Any] = asyncio.Task(coroutine, loop=loop, **options)
            self._tasks.add(task)
            return task

        loop = asyncio.new_event_loop()
        loop.set_task_factory(make_task)
        return loop


@contextmanager
def _no_running_loop() -> Iterator[None]:
    """Playwright's sync API leaves its own loop marked as running."""
    other = asyncio._get_running_loop()
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(other)
