"""Takes the streams that pod_sidecar.py hands over. pod_start.py has taken the first pair."""

from __future__ import annotations

import _socket
import os
import struct

from .loop import Loop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    OnStreams = Callable[[tuple[int, int], Callable[[], None]], object]

_PAIR = struct.Struct("ii")


class FdReceiver:
    def __init__(self) -> None:
        self._listener, self._first_connection = map(int, os.environ["SANDBOX_SIDECAR_FDS"].split())

    def dismiss_first_connection(self) -> None:
        os.close(self._first_connection)

    def open(self, loop: Loop, on_streams: OnStreams) -> None:
        """The callback gets a peer's streams, and what to call when it has closed them."""
        listener = _socket.socket(fileno=self._listener)

        def accept() -> None:
            fd, _ = listener._accept()  # type: ignore[attr-defined]
            loop.on_readable(fd, lambda: receive(fd))

        def receive(fd: int) -> None:
            loop.on_readable(fd, None)
            peer = _socket.socket(fileno=fd)
            try:
                space = _socket.CMSG_LEN(_PAIR.size)
                passed = peer.recvmsg(1, space, _socket.MSG_CMSG_CLOEXEC)[1][0][2]
                on_streams(_PAIR.unpack(passed), peer.close)
            except (OSError, IndexError, struct.error):
                peer.close()  # The user's code can connect too.

        loop.on_readable(self._listener, accept)
