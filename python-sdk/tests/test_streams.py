"""Attached processes, tunnels and the language server helper."""

import asyncio
import os
import socket
import time
from threading import Thread

import pytest

from agentic_sandbox import (
    AsyncSandbox,
    InvalidArgumentError,
    Location,
    NotFoundError,
    Sandbox,
    SandboxLostError,
    Stream,
    WaitTimeoutError,
)

# It answers only once the client has closed its sending side.
COUNTING_SERVER = """python3 -c "
import socket
for client, _ in iter(socket.create_server(('127.0.0.1', 7000)).accept, None):
    client.sendall(b'%d' % len(client.makefile('rb').read())); client.close()"
"""


def read_all(stream: Stream) -> bytes:
    return b"".join(iter(stream.read, b""))


def test_any_bytes_pass_both_ways(sandbox: Sandbox) -> None:
    data = os.urandom(8 << 20)
    with sandbox.attach("cat; echo done >&2; exit 3") as stream:

        def send() -> None:
            stream.write(data)
            stream.end_input()

        Thread(target=send).start()

        assert read_all(stream) == data
        assert (stream.exit_code, stream.stderr) == (3, b"done\n")


def test_leaving_hangs_up_only_a_process_that_the_stream_started(sandbox: Sandbox) -> None:
    lasting = sandbox.start_process("cat")
    with sandbox.attach_process(lasting.name) as stream:
        stream.write(b"ping")
        assert stream.read() == b"ping"
    with sandbox.attach("sleep", "600") as stream, pytest.raises(WaitTimeoutError):
        stream.read(timeout=0.1)

    deadline = time.monotonic() + 30
    while sandbox.exec("pgrep -x sleep").exit_code == 0:
        assert time.monotonic() < deadline
    assert sandbox.exec("pgrep -x cat").exit_code == 0


def test_refusals_keep_their_codes(sandbox: Sandbox) -> None:
    with pytest.raises(InvalidArgumentError, match="did not start"):
        sandbox.attach(["no-such-program"])
    with pytest.raises(NotFoundError, match="Nothing listens on port 9"):
        sandbox.connect(9)
    with sandbox.attach("cat") as stream:
        sandbox.delete()
        with pytest.raises(SandboxLostError):
            stream.read()
    with pytest.raises(NotFoundError):
        sandbox.connect(9)


def test_a_tunnel_wakes_a_sandbox_whose_start_command_serves(server: None) -> None:
    with Sandbox.create("woken", on_start=COUNTING_SERVER) as sandbox:
        sandbox.wait()
        sandbox.stop()
        with (
            sandbox.forward(7000) as tunnel,
            socket.create_connection((tunnel.address, tunnel.port), timeout=60) as client,
        ):
            client.sendall(bytes(3_000_000))
            client.shutdown(socket.SHUT_WR)

            assert (tunnel.address, client.makefile("rb").read()) == ("127.0.0.1", b"3000000")


def test_async_streams(server: None) -> None:
    async def echo() -> bytes:
        async with await AsyncSandbox.create() as sandbox, await sandbox.attach("cat") as stream:
            await stream.write(b"hello")
            return await stream.read()

    assert asyncio.run(echo()) == b"hello"


def test_pyright_reports_a_type_error(sandbox: Sandbox) -> None:
    sandbox.write_file(
        "my lib/shapes.py", "class Box:\n    def area(self) -> int:\n        return 1\n"
    )
    sandbox.write_file("my lib/main.py", "from shapes import Box\nsize: str = Box().area()\n")
    command = "/programs/node_modules/.bin/pyright-langserver --stdio"

    with sandbox.language_server(command, root="my lib") as server:
        [error] = server.diagnostics("main.py")
        assert (error.severity, error.location.line) == ("error", 2)
        assert '"int" is not assignable to declared type "str"' in error.message
        assert [(one.kind, one.name) for one in server.symbols("shapes.py")] == [
            ("class", "Box"),
            ("method", "area"),
        ]
        assert server.definitions("main.py", 2, 19) == [
            Location("/workspace/my lib/shapes.py", 2, 9)
        ]

        sandbox.write_file("my lib/main.py", "size: str = 'mended'\n")
        assert server.diagnostics("main.py") == []
