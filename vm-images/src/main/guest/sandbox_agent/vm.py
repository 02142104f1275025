"""Tasks of an agent that is a VM's PID 1: opens the channel and reseeds the kernel."""

from __future__ import annotations

import fcntl
import os
import struct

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


def reseed_kernel(entropy: bytes) -> None:
    with open("/dev/urandom", "rb", buffering=0) as device:
        fcntl.ioctl(
            device, _RNDADDENTROPY, struct.pack("ii", 8 * len(entropy), len(entropy)) + entropy
        )
        fcntl.ioctl(device, _RNDRESEEDCRNG)


def freeze(folder: str) -> None:
    """Empties a file system's journal, so that a later machine can mount it read-only."""
    fcntl.ioctl(os.open(folder, os.O_RDONLY), _FIFREEZE)
