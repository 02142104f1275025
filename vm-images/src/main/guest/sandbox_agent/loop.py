"""A small event loop. Importing asyncio would double the start time and memory of the agent.

A task waits with `await until(condition)`. Conditions are checked after every round of I/O, so
nothing has to remember to wake a task.
"""

from __future__ import annotations

import select
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine, Generator

    Callback = Callable[[], object]
    Task = Coroutine["until", None, None]

NEVER = float("inf")


class until:  # In lower case, to read as a verb at the await.
    """Waits for a condition, and gives False if the timeout came first."""

    def __init__(self, condition: Callable[[], object], timeout: float = NEVER) -> None:
        self.condition = condition
        self.deadline = time.monotonic() + timeout

    def __await__(self) -> Generator[until, None, bool]:
        if not self.condition():
            yield self
        return bool(self.condition())


def pause(seconds: float = 0) -> until:
    """Lets other work run. Long jobs call it between chunks."""
    return until(lambda: False, seconds)


class Loop:
    def __init__(self) -> None:
        self._poller = select.epoll()
        self._readers: dict[int, Callback] = {}
        self._writers: dict[int, Callback] = {}
        self._masks: dict[int, int] = {}
        self._waiting: dict[Task, until] = {}

    def on_readable(self, fd: int, callback: Callback | None) -> None:
        self._watch(self._readers, fd, callback)

    def on_writable(self, fd: int, callback: Callback | None) -> None:
        self._watch(self._writers, fd, callback)

    def start(self, task: Task) -> None:
        self._waiting.pop(task, None)
        try:
            self._waiting[task] = task.send(None)
        except StopIteration:
            return

    def run_forever(self) -> None:
        while True:
            for fd, events in self._poller.poll(self._run_ready_tasks()):
                if events & ~select.EPOLLOUT and fd in self._readers:
                    self._readers[fd]()
                if events & ~select.EPOLLIN and fd in self._writers:
                    self._writers[fd]()

    def _run_ready_tasks(self) -> float:
        """Returns how long the loop may sleep, or -1 for as long as it likes."""
        now = time.monotonic()
        ran = False
        for task, wait in list(self._waiting.items()):
            if wait.deadline <= now or wait.condition():
                self.start(task)
                ran = True
        if ran:
            return 0  # What one task did may be what another waits for.
        deadline = min((wait.deadline for wait in self._waiting.values()), default=NEVER)
        return -1 if deadline == NEVER else min(deadline - now, 86400)

    def _watch(self, callbacks: dict[int, Callback], fd: int, callback: Callback | None) -> None:
        if callback is None:
            callbacks.pop(fd, None)
        else:
            callbacks[fd] = callback
        mask = select.EPOLLIN * (fd in self._readers) | select.EPOLLOUT * (fd in self._writers)
        before = self._masks.pop(fd, 0)
        if mask:
            self._masks[fd] = mask
        if mask == before:
            return
        if not mask:
            self._poller.unregister(fd)
        elif before:
            self._poller.modify(fd, mask)
        else:
            self._poller.register(fd, mask)
