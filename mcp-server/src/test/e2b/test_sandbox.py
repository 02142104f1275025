"""Runs with the current SDK and with 2.31.0."""

import time
import urllib.request

import pytest
from e2b import (
    CommandExitException,
    NotFoundException,
    PtySize,
    Sandbox,
    SandboxException,
    SandboxQuery,
    TimeoutException,
)


def test_commands(sandbox):
    result = sandbox.commands.run("echo $USER $PWD $A; echo é >&2", envs={"A": "'a b'"})

    assert (result.stdout, result.stderr) == ("user /home/user 'a b'\n", "é\n")
    assert sandbox.commands.run("sudo id -u").stdout == "0\n"
    with pytest.raises(CommandExitException) as failure:
        sandbox.commands.run("exit 3")
    assert failure.value.exit_code == 3
    with pytest.raises(TimeoutException):
        sandbox.commands.run("sleep 60", timeout=0.5)


def test_a_process_outlives_its_stream(sandbox):
    started = sandbox.commands.run("read line; echo got $line", background=True, stdin=True)
    started.disconnect()

    assert [process.pid for process in sandbox.commands.list()] == [started.pid]
    attached = sandbox.commands.connect(started.pid)
    sandbox.commands.send_stdin(started.pid, "it\n")
    assert attached.wait().stdout == "got it\n"


def test_terminal(sandbox):
    terminal = sandbox.pty.create(PtySize(rows=10, cols=77))
    sandbox.pty.send_stdin(terminal.pid, b"stty size; exit\n")
    output = []

    terminal.wait(on_pty=output.append)

    assert b"10 77" in b"".join(output)


def test_files(sandbox):
    content = bytes(range(256)) * 10_000
    sandbox.files.write("a b/é.bin", content)
    sandbox.files.rename("a b/é.bin", "c/d.bin")

    assert sandbox.files.read("/home/user/c/d.bin", format="bytes") == content
    assert [(file.name, file.size) for file in sandbox.files.list("c")] == [("d.bin", len(content))]
    sandbox.files.remove("c")
    with pytest.raises(NotFoundException):
        sandbox.files.read("c/d.bin")


def test_watch(sandbox):
    sandbox.files.make_dir("watched")
    watcher = sandbox.files.watch_dir("watched")

    sandbox.commands.run("mkdir watched/new")

    deadline = time.monotonic() + 30
    while not (events := watcher.get_new_events()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert [(event.name, event.type.name) for event in events] == [("new", "CREATE")]


def test_signed_link(sandbox):
    sandbox.files.write("report.txt", "42")

    with urllib.request.urlopen(sandbox.download_url("report.txt")) as response:
        assert response.read() == b"42"


def test_pause_list_connect_and_kill():
    sandbox = Sandbox.create(metadata={"job": "a&b=c"}, envs={"KEPT": "yes"})
    sandbox.files.write("file", "kept")
    sandbox.pause()

    [listed] = Sandbox.list(SandboxQuery(metadata={"job": "a&b=c"})).next_items()
    assert (listed.sandbox_id, listed.state.value) == (sandbox.sandbox_id, "paused")
    assert not sandbox.is_running()
    assert (
        Sandbox.connect(listed.sandbox_id).commands.run("cat file; echo $KEPT").stdout
        == "keptyes\n"
    )
    assert sandbox.kill()
    assert not sandbox.kill()


def test_a_snapshot_outlives_its_sandbox(sandbox):
    sandbox.files.write("file", "saved")
    snapshot = sandbox.create_snapshot().snapshot_id
    sandbox.kill()

    with Sandbox.create(snapshot) as restored:
        assert restored.files.read("file") == "saved"
    assert Sandbox.delete_snapshot(snapshot)


def test_what_cannot_be_honoured_is_refused():
    with pytest.raises(SandboxException, match="denyOut"):
        Sandbox.create(network={"deny_out": ["192.0.2.1"]})
