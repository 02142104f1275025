"""Listens for sudo_client.py. The handler's module is compiled at the first connection."""

from __future__ import annotations

import _socket
import os

from .guest import Guest


def listen(guest: Guest) -> None:
    path = guest.scratch_folder + "/sudo"
    listener = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM | _socket.SOCK_NONBLOCK)
    listener.bind(path)
    os.chmod(path, 0o666)
    listener.listen()

    def accept() -> None:
        from .sudo import serve

        try:
            fd, _ = listener._accept()  # type: ignore[attr-defined]
        except OSError:
            return
        guest.loop.start(serve(guest, _socket.socket(fileno=fd)))

    guest.loop.on_readable(listener.fileno(), accept)
