"""The I/O primitives that differ between sync and async calls."""

from __future__ import annotations

import asyncio
import inspect
import time
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import httpx

from ._blocking import is_blocking
from ._client import Client

_T = TypeVar("_T")
# Waiting subscriptions would fill asyncio's own small executor. Threads start only when needed.
_THREADS = ThreadPoolExecutor(256, "agentic-sandbox")


async def send(client: Client, request: httpx.Request) -> httpx.Response:
    if is_blocking.get():
        return client._sync_http().send(request, stream=True)
    return await (await client._async_http()).send(request, stream=True)


async def chunks(response: httpx.Response) -> AsyncGenerator[bytes, None]:
    if isinstance(response.stream, httpx.SyncByteStream):
        for chunk in response.iter_bytes():
            yield chunk
    else:
        async for chunk in response.aiter_bytes():
            yield chunk


async def close(response: httpx.Response) -> None:
    if isinstance(response.stream, httpx.SyncByteStream):
        response.close()
    else:
        await response.aclose()


def body(pieces: Iterator[bytes]) -> Iterator[bytes] | AsyncGenerator[bytes, None]:
    async def off_the_loop() -> AsyncGenerator[bytes, None]:
        while (piece := await offload(lambda: next(pieces, None))) is not None:
            yield piece

    return pieces if is_blocking.get() else off_the_loop()


async def sleep(seconds: float) -> None:
    if is_blocking.get():
        time.sleep(seconds)
    else:
        await asyncio.sleep(seconds)


async def offload(work: Callable[..., _T], *arguments: object) -> _T:
    if is_blocking.get():
        return work(*arguments)
    return await asyncio.get_running_loop().run_in_executor(_THREADS, work, *arguments)


async def notify(callback: Callable[[str], object] | None, text: str) -> None:
    if callback is None:
        return
    # The callback may run an event loop of its own.
    before = is_blocking.set(False)
    try:
        answer = callback(text)
    finally:
        is_blocking.reset(before)
    if inspect.isawaitable(answer):
        await answer


async def finish(work: Coroutine[Any, Any, _T]) -> _T:
    """Defers a cancellation until the work has finished."""
    if is_blocking.get():
        return await work
    task = asyncio.ensure_future(work)
    cancellation = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancellation = error
    if cancellation:
        raise cancellation from None if task.cancelled() else task.exception()
    return task.result()
