"""Hands this process's standard streams to a Pod's agent, and lasts while the agent uses them.

It runs in a container beside the sandbox's, so the user's code can neither see nor end it.
"""

import _socket
import os
import struct
import sys
import time


def main(name: str, patience: float) -> None:
    deadline = time.monotonic() + patience
    agent = _socket.socket(_socket.AF_UNIX)
    while agent.connect_ex("\0" + name):
        if time.monotonic() > deadline:
            sys.exit("no agent listens in the Pod")
        time.sleep(0.01)
    agent.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("ii", 0, 1))])
    os.dup2(agent.fileno(), 0)
    os.execvp("cat", ["cat"])  # It waits for the same end in a tenth of Python's memory.


main(sys.argv[1], float(sys.argv[2]))
