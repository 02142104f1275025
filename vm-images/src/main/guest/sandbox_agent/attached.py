"""Connects a request's stream to a background process: its input, and its output as it comes.

The first frame describes the process. A cancel detaches the stream, and the process goes on.
"""

from __future__ import annotations

from . import wire
from .background import find_job
from .guest import Guest
from .job import Job
from .link import Stream
from .loop import until


async def attach_process(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    return await follow(guest, stream, request, *find_job(guest, request["process"]))


async def follow(
    guest: Guest, stream: Stream, request: wire.Json, name: str, job: Job
) -> wire.Json:
    stream.limit_window(request["window"])
    stream.send(wire.DATA, wire.encode({"process": name, **job.status()}))
    job.followers.append(stream)
    guest.loop.start(_copy_input(stream, job))
    try:
        await until(lambda: job.is_drained or stream.cancelled)
    finally:
        job.followers.remove(stream)
    return {**job.status(), "was_signalled": job.process.was_signalled}


async def _copy_input(stream: Stream, job: Job) -> None:
    while data := await stream.read():
        job.feed.write(data)
        await until(lambda: not job.feed.backlog or job.is_drained or stream.cancelled)
    if not stream.cancelled:
        job.feed.end()
