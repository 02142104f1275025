"""File operations, snapshots, secrets and resizing."""

import pytest

from agentic_sandbox import ConflictError, NotFoundError, Sandbox, Secrets


def test_folders_are_made_moved_and_removed(sandbox: Sandbox) -> None:
    sandbox.make_folder("a/b")
    sandbox.write_file("a/b/file", "123")
    sandbox.move("a", "c")

    assert sandbox.stat("c/b/file").size == 3
    sandbox.remove("c")
    with pytest.raises(NotFoundError):
        sandbox.stat("c")


def test_a_watch_reports_a_new_file(sandbox: Sandbox) -> None:
    sandbox.start_process("while sleep 0.1; do touch new; rm new; done")

    assert next(sandbox.watch(".")).path == "new"


def test_a_snapshot_outlives_its_sandbox(sandbox: Sandbox) -> None:
    sandbox.write_file("file", "saved")
    snapshot = sandbox.snapshot("kept")
    sandbox.delete()

    assert [one.name for one in Sandbox.snapshots()] == ["kept"]
    with Sandbox.create(copy_of=snapshot.id) as copy:
        assert copy.read_file("file") == "saved"
    Sandbox.delete_snapshot(snapshot.id)


def test_a_sandbox_sees_only_a_secrets_placeholder(server: None) -> None:
    Secrets.set("OWN_KEY", "marzipan", hosts=["github.com"])

    assert [(one.name, one.hosts) for one in Secrets.list()] == [("OWN_KEY", ["github.com"])]
    with Sandbox.create() as sandbox:
        assert sandbox.exec("echo $OWN_KEY").stdout.startswith("placeholder-")
    Secrets.delete("OWN_KEY")
    assert Secrets.list() == []


def test_only_a_stopped_sandbox_is_resized(sandbox: Sandbox) -> None:
    sandbox.wait()
    with pytest.raises(ConflictError):
        sandbox.resize(memory="2G")
    sandbox.stop()

    assert sandbox.resize(memory="2G").memory_bytes == 2 << 30
