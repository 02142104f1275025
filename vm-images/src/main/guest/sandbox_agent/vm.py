"""What only an agent that is a VM's own PID 1 does: it starts as root and keeps the clock."""

from __future__ import annotations

import ctypes
import fcntl
import os
import struct

from . import wire

_PR_SET_KEEPCAPS = 8
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION = 0x20080522
_CAP_SYS_ADMIN = 21
_CAP_SYS_TIME = 25
_RNDADDENTROPY = 0x40085203
_RNDRESEEDCRNG = 0x5207
_FIFREEZE = 0xC0045877


def listen_on_vsock(port: int) -> int:
    import _socket

    listener = _socket.socket(_socket.AF_VSOCK, _socket.SOCK_STREAM)
    listener.bind((_socket.VMADDR_CID_ANY, port))
    listener.listen()
    return listener.detach()


def open_serial_port() -> int:
    import time

    # The device announces its port a moment after its driver has loaded.
    while not (ports := [name for name in os.listdir("/dev") if name.endswith("p1")]):
        time.sleep(0.01)
    return os.open("/dev/" + ports[0], os.O_RDWR)


def become_user(config: wire.Json) -> None:
    """Keeps the rights to set the clock and to add entropy. No program inherits them."""
    libc = ctypes.CDLL(None, use_errno=True)
    _check(libc.prctl(_PR_SET_KEEPCAPS, 1, 0, 0, 0))
    os.setgroups([])
    os.setgid(config["uid"])
    os.setuid(config["uid"])
    kept = 1 << _CAP_SYS_ADMIN | 1 << _CAP_SYS_TIME
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION, 0))
    _check(libc.capset(header, struct.pack("6I", kept, kept, 0, 0, 0, 0)))
    _check(libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))


def reseed_kernel(entropy: bytes) -> None:
    with open("/dev/urandom", "rb", buffering=0) as device:
        fcntl.ioctl(
            device, _RNDADDENTROPY, struct.pack("ii", 8 * len(entropy), len(entropy)) + entropy
        )
        fcntl.ioctl(device, _RNDRESEEDCRNG)


def freeze(folder: str) -> None:
    """Empties a file system's journal, so that a later machine can mount it read-only."""
    fcntl.ioctl(os.open(folder, os.O_RDONLY), _FIFREEZE)


def _check(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), "the agent could not give up root")
