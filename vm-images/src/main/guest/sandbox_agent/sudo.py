"""Runs a command for sudo_client.py, since no program can gain privileges by itself.

The client sends one byte with its three standard streams, then a line of JSON, and then a byte for
each signal that it gets. The answer is one line of JSON. Any process can connect, so nothing that
arrives here is trusted, and no failure may end the agent.
"""

from __future__ import annotations

import _socket
import errno
import os
import struct

from . import wire
from .commands import find_shell
from .errors import RefusalError
from .guest import Guest
from .loop import until
from .output import Pump
from .processes import Process, Setup, tag_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_REQUEST = 8 << 20
_REQUEST_SECONDS = 10
_FD = struct.Struct("i")
_PEER = struct.Struct("3i")


async def serve(guest: Guest, peer: Any) -> None:
    fds: list[int] = []
    try:
        answer: wire.Json = {"exit_code": await _run(guest, peer, fds)}
    except RefusalError as refusal:
        answer = {"exit_code": 1, "message": str(refusal)}
    except OSError as error:
        reason = "command not found" if error.errno == errno.ENOENT else error.strerror
        answer = {"exit_code": 1, "message": f"{error.filename}: {reason}"}
    except Exception:
        answer = {"exit_code": 1, "message": "the request is malformed"}
    _close(fds)
    try:  # noqa: SIM105 - contextlib would slow the first sudo
        peer.send(wire.encode(answer) + b"\n", _socket.MSG_DONTWAIT)
    except OSError:
        pass  # The client was killed.
    peer.close()


async def _run(guest: Guest, peer: Any, fds: list[int]) -> int | None:
    patience = _REQUEST_SECONDS * guest.patience
    fds += await _receive_streams(guest, peer, patience)
    received = bytearray()

    def receive(data: bytes) -> None:
        received.extend(data[: _MAX_REQUEST - len(received)])

    pump = Pump(guest.loop, os.dup(peer.fileno()), receive)
    try:
        await until(lambda: b"\n" in received or pump.ended(), patience)
        line, _, signals = bytes(received).partition(b"\n")
        process = _start(guest, wire.decode(line), fds, peer)
        _close(fds)
        pump.hand_over(lambda numbers: _forward(process, numbers))
        _forward(process, signals)
        await until(process.ended)
        return process.exit_code
    finally:
        pump.close()


async def _receive_streams(guest: Guest, peer: Any, patience: float) -> list[int]:
    readable: list[bool] = []
    guest.loop.on_readable(peer.fileno(), lambda: readable.append(True))
    await until(lambda: readable, patience)
    guest.loop.on_readable(peer.fileno(), None)
    flags = _socket.MSG_CMSG_CLOEXEC | _socket.MSG_DONTWAIT
    passed = peer.recvmsg(1, _socket.CMSG_LEN(3 * _FD.size), flags)[1]
    return [fd for _, _, data in passed for (fd,) in _FD.iter_unpack(data)]


def _start(guest: Guest, request: wire.Json, fds: list[int], peer: Any) -> Process:
    pid, uid, gid = _PEER.unpack(
        peer.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, _PEER.size)
    )
    user = guest.find_user(request["user"]) or guest.user
    env = user.adapt({**guest.environment, **request["inherited"]})
    env.update(SUDO_UID=str(uid), SUDO_GID=str(gid), SUDO_USER=request["caller"], LOGNAME=user.name)
    env.update(request["env"])
    command = request["command"]
    if request["shell"]:
        command = [find_shell(guest), *["-l"] * request["login"], *command]
    cwd = user.home if request["login"] and os.path.isdir(user.home) else request["cwd"]
    # With a user, the agent enters the folder as root, which a sandbox without root may not ask.
    switches_to = user if guest.privileges.can_switch_user and not guest.root_refusal else None
    setup = Setup(switches_to, request["has_terminal"], request["umask"])
    # With its caller's tag, so that a timeout or a kill of that call ends it too.
    tag = tag_of(pid) or guest.processes.new_tag()
    return guest.processes.spawn(command, env, cwd, dict(enumerate(fds)), tag, setup)


def _forward(process: Process, numbers: bytes) -> None:
    for number in set(numbers) if not process.ended() else ():
        try:
            os.killpg(process.pid, number)
        except OSError:
            continue


def _close(fds: list[int]) -> None:
    while fds:
        os.close(fds.pop())
