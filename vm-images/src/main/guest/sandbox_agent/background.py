"""Processes that outlast the request that started them."""

from __future__ import annotations

import binascii
import os
import signal

from . import wire
from .call import report_progress
from .errors import RefusalError
from .guest import Guest
from .job import Job, Search
from .link import Stream
from .loop import until

_MAX_RUNNING = 64
_MAX_ENDED = 64
_MAX_UNREAD_INPUT = 64 << 20

_LOG_SECONDS = 0.1
_TERMINATION_SECONDS = 2
_SIGNAL_SECONDS = 0.5


def require_room(guest: Guest) -> None:
    if sum(not job.process.ended() for job in guest.jobs.values()) >= _MAX_RUNNING:
        message = f"{_MAX_RUNNING} processes run in the background already. Kill one first."
        raise RefusalError("quota_exceeded", message)


def adopt(guest: Guest, job: Job) -> str:
    for name in [name for name, old in guest.jobs.items() if old.process.ended()][:-_MAX_ENDED]:
        guest.jobs.pop(name).forget()
    # Unique across restarts, so that an old name cannot mean a new process.
    name = "p" + os.urandom(3).hex()
    guest.jobs[name] = job
    return name


async def list_processes(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    return {"processes": [{"process": name, **job.describe()} for name, job in guest.jobs.items()]}


def find_job(guest: Guest, reference: str) -> tuple[str, Job]:
    """Finds a job by its name, or by its process id while it runs."""
    for name, job in guest.jobs.items():
        if reference == name or (reference == str(job.process.pid) and not job.process.ended()):
            return name, job
    known = ", ".join(guest.jobs) or "none"
    raise RefusalError("not_found", f"There is no such process in this sandbox. It has: {known}.")


async def await_processes(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """Answers when nothing runs in the background, and meanwhile sends the output for the log.

    The start command is awaited by a request of its own, because it lets the sandbox be idle.
    """

    def jobs() -> dict[str, Job]:
        wanted = bool(request.get("start_command"))
        return {name: job for name, job in guest.jobs.items() if job.is_start_command == wanted}

    def is_over() -> bool:
        return stream.cancelled or all(job.is_drained for job in jobs().values())

    def has_news() -> bool:
        return not stream.congested and any(job.has_news() for job in jobs().values())

    def is_full() -> bool:
        return any(job.unlogged_bytes() >= wire.CHUNK for job in jobs().values())

    while True:
        await until(lambda: is_over() or has_news())
        ended = is_over()
        if guest.is_logged:
            await until(is_full, _LOG_SECONDS)  # Small writes travel together.
            for name, job in jobs().items():
                job.send_to_log(stream, name)
        if ended:
            return {}


async def use_process(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    _, job = find_job(guest, request["process"])
    action = request["action"]
    if action == "write":
        await _write(job, stream, request)
    elif action == "kill" and "signal" in request:
        guest.processes.send_to_call(job.tag, _signal_named(request["signal"]))
        await until(job.process.ended, _SIGNAL_SECONDS * guest.patience)
    elif action == "kill":
        guest.processes.send_to_call(job.tag, signal.SIGTERM)
        await until(job.process.ended, _TERMINATION_SECONDS * guest.patience)
        await guest.processes.kill(job.tag)
        job.process.send(signal.SIGKILL)
        await until(job.process.ended, guest.patience)
    arrived = await _wait(guest, job, stream, request)
    if stream.cancelled or (action == "write" and "until" not in request):
        return job.status()  # The output stays for the next read.
    return {**job.take_output(), "timed_out": not arrived, **await guest.limits_hit()}


def _signal_named(name: str) -> int:
    for known in signal.Signals:
        if name.upper() in (known.name, known.name.removeprefix("SIG"), str(known.value)):
            return known
    message = f"There is no signal {name!r}. Pass one such as INT, TERM, HUP, USR1 or KILL."
    raise RefusalError("invalid_argument", message)


async def _write(job: Job, stream: Stream, request: wire.Json) -> None:
    if "size" in request:
        job.feed.resize(*request["size"])
    data = request.get("input", "").encode(errors="replace")
    data += binascii.a2b_base64(request.get("input_base64", ""))
    if data and not job.feed.is_open:
        raise RefusalError("conflict", "The process has ended, or its input is closed.")
    if job.feed.backlog + len(data) > _MAX_UNREAD_INPUT:
        raise RefusalError("quota_exceeded", "The process is not reading its input. Wait for it.")
    job.feed.write(data)
    if request.get("close_stdin"):
        job.feed.end()


async def _wait(guest: Guest, job: Job, stream: Stream, request: wire.Json) -> bool:
    if "until" not in request and request["action"] != "wait":
        return True
    search = job.search(request["until"]) if "until" in request else Search("")

    def take_recent() -> bytes:
        recent, job.recent = job.recent, b""
        return recent

    if request.get("progress"):
        guest.loop.start(report_progress(stream, take_recent, lambda: search.over))
    try:
        return await until(
            lambda: search.found or job.process.ended() or stream.cancelled, request["timeout"]
        )
    finally:
        search.over = True
