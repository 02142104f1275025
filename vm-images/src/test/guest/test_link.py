import os

import pytest

from sandbox_agent import wire
from sandbox_agent.link import PortLink
from sandbox_agent.loop import Loop, pause, until


class FinishedError(Exception):
    pass


def test_a_port_that_hangs_up_keeps_its_link_and_its_half_read_frame(tmp_path):
    # Like a serial port, a FIFO reports a hang-up until the next writer comes.
    path = tmp_path / "port"
    os.mkfifo(path)
    port = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    hello = wire.HEADER.pack(3, 0, wire.HELLO) + b"key"
    loop, frames, closed = Loop(), [], []
    PortLink(loop, (port, os.pipe()[1]), lambda *frame: frames.append(frame[1:]), closed.append)

    async def host():
        path.write_bytes(hello[:4])
        await pause(0.05)
        os.write(os.open(path, os.O_WRONLY | os.O_NONBLOCK), hello[4:])
        await until(lambda: frames, 30)
        raise FinishedError

    loop.start(host())
    with pytest.raises(FinishedError):
        loop.run_forever()
    assert frames == [(0, wire.HELLO, b"key")]
    assert closed == []
