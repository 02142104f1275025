"""Runs one command to its end, or leaves it running in the background."""

from __future__ import annotations

import errno
import os
import time

from . import wire
from .call import Call
from .errors import RefusalError, refusal_for
from .feed import Feed
from .guest import Guest
from .link import Stream
from .loop import until
from .processes import Process, Setup, find_program
from .users import User

_MAX_ARGUMENT = 120_000
_SCRIPT_FD = 63
_START_SECONDS = 10
_TOOLS_SHELL = "/.sandbox/bin/sh"
_TERMINAL_SIZE = (50, 160)


async def execute(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    user = _user_of(guest, request)
    cwd = _working_folder(guest, request.get("cwd", "."), user)
    starts_in_background = bool(request.get("background"))
    if starts_in_background:
        from .background import require_room

        require_room(guest)
    call = Call(guest, stream, request)
    feed, fds = _open_streams(guest, call, request)
    if not request.get("attached"):
        guest.loop.start(feed.copy(stream, then_end=not request.get("keep_stdin")))
    try:
        process = _start(guest, request, user, cwd, fds, call.tag)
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
        return await _leave_running(guest, stream, call, process, feed, request)
    await call.stop(process.ended)
    if process.exit_code:
        await guest.disk.measure_if_old()  # A full disk may be the cause.
    return {**await call.outcome(), "exit_code": process.exit_code}


async def run_start_command(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """Does nothing if the command still runs, as it does in a restored snapshot."""
    for name, job in guest.jobs.items():
        if job.is_start_command and not job.process.ended():
            return {"process": name, "running": True}
    guest.starting_until = time.monotonic() + _START_SECONDS * guest.patience
    return await execute(guest, stream, {**request, "is_start_command": True})


async def _leave_running(
    guest: Guest, stream: Stream, call: Call, process: Process, feed: Feed, request: wire.Json
) -> wire.Json:
    from .background import adopt
    from .job import Job

    so_far = call.so_far()
    job = Job(guest, call, process, feed, request)
    name = adopt(guest, job)
    guest.disk.has_had_job = True
    if request.get("background") and "timeout" in request:
        guest.loop.start(_kill_after(guest, job.tag, process, request["timeout"]))
    if request.get("attached"):
        from .attached import follow

        return await follow(guest, stream, request, name, job)
    await feed.take_rest()
    return {**so_far, "process": name, "running": True}


async def _kill_after(guest: Guest, tag: int, process: Process, timeout: float) -> None:
    if not await until(process.ended, timeout):
        await guest.processes.kill(tag)


def _user_of(guest: Guest, request: wire.Json) -> User | None:
    """The host's own copies run as root where they can, to keep every file and its owner."""
    if request.get("privileged") and guest.privileges.can_switch_user:
        return User("root", 0, 0, "/root")
    return guest.find_user(request["user"]) if "user" in request else None


def _open_streams(guest: Guest, call: Call, request: wire.Json) -> tuple[Feed, dict[int, int]]:
    """Gives the command's input, and its own ends of all three streams."""
    stderr, stderr_end = os.pipe()
    if not request.get("tty"):
        stdin, stdin_end = os.pipe()
        stdout, stdout_end = os.pipe()
        call.read_from(stdout, stderr)
        return Feed(guest.loop, stdin_end), {0: stdin, 1: stdout_end, 2: stderr_end}
    import termios

    ours, theirs = os.openpty()
    os.close(stderr_end)
    if not request.get("attached"):
        settings = termios.tcgetattr(theirs)
        settings[1] &= ~termios.ONLCR  # Lines end as in every other result.
        termios.tcsetattr(theirs, termios.TCSANOW, settings)
    call.read_from(ours, stderr)
    # The first Ctrl-D may only end an unfinished line.
    feed = Feed(guest.loop, os.dup(ours), end_mark=b"\x04\x04")
    feed.resize(*request.get("size", _TERMINAL_SIZE))
    return feed, {0: theirs, 1: os.dup(theirs), 2: os.dup(theirs)}


def _working_folder(guest: Guest, path: str, user: User | None) -> str:
    folder = guest.resolve(path)
    try:
        if user:
            with guest.privileges.raised():
                os.stat(folder + "/.")
        else:
            os.stat(folder + "/.")
    except OSError as error:
        raise refusal_for(error, f"cwd {path!r}") from None
    return folder


def _start(
    guest: Guest, request: wire.Json, user: User | None, cwd: str, fds: dict[int, int], tag: int
) -> Process:
    env = user.adapt(guest.environment) if user else guest.environment
    # The sandbox's variables, such as LD_PRELOAD, must not reach a program that it could not start.
    env = {**({} if request.get("privileged") else env), **request.get("env", {})}
    if user:
        with guest.privileges.raised():
            for fd in fds.values():  # So that it can open /dev/stdout.
                os.fchown(fd, user.uid, -1)
    command = request["command"]
    if isinstance(command, str):
        script = command.encode(errors="replace")
        if len(script) > _MAX_ARGUMENT:
            fds[_SCRIPT_FD] = os.memfd_create("command")
            os.write(fds[_SCRIPT_FD], script)
            command = f". /dev/fd/{_SCRIPT_FD}"
        command = [find_shell(guest), "-c", command]
    on_terminal = bool(request.get("tty"))
    setup = Setup(user, on_terminal) if user or on_terminal else None
    is_hosts_copy = bool(request.get("privileged") or request.get("fills_workspace"))
    return guest.processes.spawn(command, env, cwd, fds, tag, setup, is_hosts_copy)


def find_shell(guest: Guest) -> str:
    try:
        return find_program("bash", {"PATH": "/usr/bin:/bin:" + guest.environment["PATH"]})
    except FileNotFoundError:
        return "/bin/sh" if os.path.exists("/bin/sh") else _TOOLS_SHELL
