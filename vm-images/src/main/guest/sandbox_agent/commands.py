"""Runs one command to its end, or leaves it running in the background."""

from __future__ import annotations

import errno
import os
import stat

from . import wire
from .call import Call
from .errors import RefusalError, refusal_for
from .feed import Feed
from .guest import Guest
from .link import Stream
from .loop import until
from .processes import Process, find_program

_MAX_ARGUMENT = 120_000
_SCRIPT_FD = 63


async def execute(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    cwd = _working_folder(guest, request.get("cwd", "."))
    starts_in_background = bool(request.get("background"))
    if starts_in_background:
        from .background import require_room

        require_room(guest)
    call = Call(guest, stream, request)
    stdin, stdin_end = os.pipe()
    feed = Feed(guest.loop, stdin_end)
    stdout, stdout_end = os.pipe()
    stderr, stderr_end = os.pipe()
    call.read_from(stdout, stderr)
    fds = {0: stdin, 1: stdout_end, 2: stderr_end}
    guest.loop.start(feed.copy(stream, then_end=not request.get("keep_stdin")))
    try:
        process = _start(guest, request, cwd, fds, call.tag)
    except OSError as error:
        feed.end()
        if error.errno == errno.E2BIG:
            message = "The arguments and env are too long for Linux. Pass the data as stdin."
            raise RefusalError("too_large", message) from None
        call.sink(wire.ERROR_DATA)(f"{error.filename}: {error.strerror}\n".encode(errors="replace"))
        exit_code = 127 if error.errno == errno.ENOENT else 126
        return {**await call.outcome(), "exit_code": exit_code}
    finally:
        for fd in fds.values():
            os.close(fd)
    if not starts_in_background:
        await call.wait(process.ended)
    may_stay = request.get("may_outlast") and not process.ended() and not stream.cancelled
    if starts_in_background or may_stay:
        return await _leave_running(guest, call, process, feed, request)
    await call.stop(process.ended)
    return {**await call.outcome(), "exit_code": process.exit_code}


async def _leave_running(
    guest: Guest, call: Call, process: Process, feed: Feed, request: wire.Json
) -> wire.Json:
    from .background import adopt
    from .job import Job

    command = request["command"]
    so_far = call.so_far()
    job = Job(
        guest, call, process, feed, command if isinstance(command, str) else " ".join(command)
    )
    name = adopt(guest, job)
    if request.get("background") and "timeout" in request:
        guest.loop.start(_kill_after(guest, job.tag, process, request["timeout"]))
    await feed.take_rest()
    return {**so_far, "process": name, "running": True}


async def _kill_after(guest: Guest, tag: int, process: Process, timeout: float) -> None:
    if not await until(process.ended, timeout):
        await guest.processes.kill(tag)


def _working_folder(guest: Guest, path: str) -> str:
    folder = guest.resolve(path)
    try:
        if not stat.S_ISDIR(os.stat(folder + "/.").st_mode):
            raise NotADirectoryError(errno.ENOTDIR, "not a folder")
    except OSError as error:
        raise refusal_for(error, f"cwd {path!r}") from None
    return folder


def _start(guest: Guest, request: wire.Json, cwd: str, fds: dict[int, int], tag: int) -> Process:
    env = {**guest.environment, **request.get("env", {})}
    command = request["command"]
    if isinstance(command, str):
        script = command.encode(errors="replace")
        if len(script) > _MAX_ARGUMENT:
            fds[_SCRIPT_FD] = os.memfd_create("command")
            os.write(fds[_SCRIPT_FD], script)
            command = f". /dev/fd/{_SCRIPT_FD}"
        command = [find_shell(guest), "-c", command]
    return guest.processes.spawn(command, env, cwd, fds, tag)


def find_shell(guest: Guest) -> str:
    try:
        return find_program("bash", {"PATH": "/usr/bin:/bin:" + guest.environment["PATH"]})
    except FileNotFoundError:
        return "/bin/sh"
