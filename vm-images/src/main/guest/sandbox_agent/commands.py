"""Runs one command to its end."""

from __future__ import annotations

import errno
import os
import stat

from . import wire
from .call import Call
from .errors import RefusalError, refusal_for
from .guest import Guest
from .link import Stream
from .loop import Loop, until
from .processes import Process, find_program

_LONGEST_ARGUMENT = 120_000
_SCRIPT_FD = 63


async def execute(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    cwd = _working_folder(guest, request.get("cwd", "."))
    call = Call(guest, stream, request)
    stdin, feed = os.pipe()
    stdout, stdout_end = os.pipe()
    stderr, stderr_end = os.pipe()
    call.read_from(stdout, stderr)
    fds = {0: stdin, 1: stdout_end, 2: stderr_end}
    guest.loop.start(_feed(guest.loop, stream, feed))
    try:
        process = _start(guest, request, cwd, fds, call.tag)
    except OSError as error:
        if error.errno == errno.E2BIG:
            message = "The arguments and env are too long for Linux. Pass the data as stdin."
            raise RefusalError("too_large", message) from None
        call.sink(wire.ERROR_DATA)(f"{error.filename}: {error.strerror}\n".encode(errors="replace"))
        exit_code = 127 if error.errno == errno.ENOENT else 126
        return {**await call.outcome(), "exit_code": exit_code}
    finally:
        for fd in fds.values():
            os.close(fd)
    await call.supervise(process.ended)
    return {**await call.outcome(), "exit_code": process.exit_code}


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
        if len(script) > _LONGEST_ARGUMENT:
            fds[_SCRIPT_FD] = os.memfd_create("command")
            os.write(fds[_SCRIPT_FD], script)
            command = f". /dev/fd/{_SCRIPT_FD}"
        command = [_shell(guest), "-c", command]
    return guest.processes.spawn(command, env, cwd, fds, tag)


def _shell(guest: Guest) -> str:
    try:
        return find_program("bash", {"PATH": "/usr/bin:/bin:" + guest.environment["PATH"]})
    except FileNotFoundError:
        return "/bin/sh"


async def _feed(loop: Loop, stream: Stream, fd: int) -> None:
    """Copies the request's input to a pipe, then closes it. Input that nobody reads is dropped."""
    os.set_blocking(fd, False)
    ready: list[bool] = []
    try:
        while data := memoryview(await stream.read()):
            while data:
                try:
                    data = data[os.write(fd, data) :]
                except BlockingIOError:
                    ready.clear()
                    loop.on_writable(fd, lambda: ready.append(True))
                    await until(lambda: ready)
                    loop.on_writable(fd, None)
    except BrokenPipeError:
        while await stream.read():
            pass
    finally:
        os.close(fd)
