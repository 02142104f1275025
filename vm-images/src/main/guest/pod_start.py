"""A Pod's first process: waits for the host's streams, and starts the agent that they carry.

The listener and the first connection stay open, where the agent's FdReceiver expects them.
"""

import _socket
import os
import struct
import sys


def main(name: str) -> None:
    listener = _socket.socket(_socket.AF_UNIX)
    listener.bind("\0" + name)
    listener.listen()
    peer, _ = listener._accept()  # type: ignore[attr-defined]
    connection = _socket.socket(fileno=peer)
    passed = connection.recvmsg(1, _socket.CMSG_SPACE(8))[1][0][2]
    for standard, fd in enumerate(struct.unpack("ii", passed)):
        os.dup2(fd, standard)
        os.close(fd)
    os.environ["SANDBOX_SIDECAR_FDS"] = f"{listener.detach()} {connection.detach()}"
    source = sys.stdin.buffer
    exec(source.read(int(source.readline())), {"__name__": "__main__"})


main(sys.argv[1])
