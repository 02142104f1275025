"""Starts one sandbox, and waits outside it until it has ended."""

from __future__ import annotations

import _socket
import os
import select
import sys

from sandbox_agent import wire
from sandbox_common.quick import signal

from . import isolation, linux

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_READ_BYTES = 1 << 16


def supervise(connection: int, seccomp: bytes, run_agent: Callable[[wire.Json], None]) -> None:
    """Tells the host its process id, and then reads one line, which is the request."""
    os.write(connection, b"%d\n" % os.getpid())
    request = _read_request(connection)
    _enlarge_send_buffer(connection)
    for path in request["cgroups"]:
        _write(path, "0")
    linux.call("unshare", linux.CLONE_NEWPID)
    is_ready, mark_ready = os.pipe()
    is_mapped, mark_mapped = os.pipe()
    if not (agent := os.fork()):
        for fd in (0, 1):
            os.dup2(connection, fd)
        os.close(mark_mapped)
        isolation.enter_namespaces(request)
        linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGKILL)
        os.write(mark_ready, b".")
        if not os.read(is_mapped, 1):
            return
        isolation.drop_rights(seccomp)
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        run_agent(request["agent"])
        return
    try:
        os.close(mark_ready)
        if os.read(is_ready, 1):
            for kind in ("uid", "gid"):
                _write(f"/proc/{agent}/{kind}_map", request["id_map"])
            os.write(mark_mapped, b".")
            _await_either_end(connection, agent)
    finally:
        # The kernel reports the end of a PID 1 only after it has ended all else in the namespace.
        os.kill(agent, signal.SIGKILL)
        os.waitpid(agent, 0)


def _read_request(connection: int) -> wire.Json:
    line = b""
    while not line.endswith(b"\n"):
        if not (data := os.read(connection, _READ_BYTES)):
            sys.exit()
        line += data
    request: wire.Json = wire.decode(line)
    return request


def _enlarge_send_buffer(connection: int) -> None:
    """The agent copies the part of a frame that does not fit, which slows down tunnels."""
    socket = _socket.socket(fileno=connection)
    socket.setsockopt(_socket.SOL_SOCKET, _socket.SO_SNDBUF, wire.WINDOW)
    socket.detach()


def _await_either_end(connection: int, agent: int) -> None:
    poller = select.poll()
    poller.register(connection, select.POLLRDHUP)
    poller.register(os.pidfd_open(agent), select.POLLIN)
    poller.poll()


def _write(path: str, text: str) -> None:
    fd = os.open(path, os.O_WRONLY)
    try:
        os.write(fd, text.encode())
    finally:
        os.close(fd)
