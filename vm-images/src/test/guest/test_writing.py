from __future__ import annotations

import asyncio
import errno
import os
import signal
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest

from sandbox_agent import temporaries, writing
from sandbox_agent.disk import Disk, DiskWatch
from sandbox_agent.errors import RefusalError
from sandbox_agent.loop import Loop
from sandbox_agent.privileges import Privileges


@pytest.fixture(params=["unnamed", "named"])
def workspace(request: Any, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """On a file system with O_TMPFILE, and on one without."""
    real_open = os.open

    def open_named(path: str, flags: int, *rest: Any, **more: Any) -> int:
        if flags & os.O_TMPFILE == os.O_TMPFILE:
            raise OSError(errno.EOPNOTSUPP, "not supported")
        return real_open(path, flags, *rest, **more)

    if request.param == "named":
        monkeypatch.setattr(os, "open", open_named)
    monkeypatch.setattr(temporaries, "PENDING", str(tmp_path / ".pending"))
    (tmp_path / "workspace").mkdir()
    (tmp_path / "workspace/old").write_text("old")
    return tmp_path / "workspace"


def write(
    workspace: Path, path: str, append: bool, midway: Callable[[], object], disk: Disk | None = None
) -> None:
    pieces = [b"", b"two", b"one"]

    async def read() -> bytes:
        if len(pieces) == 2:
            stream.cancelled = midway() == "cancel"
        return pieces.pop()

    stream: Any = SimpleNamespace(read=read, cancelled=False)
    guest: Any = SimpleNamespace(
        disk=disk or Disk(str(workspace)),
        resolve=lambda name: str(workspace / name),
        processes=SimpleNamespace(write_limit=None),
        is_vm=False,
        is_durable=True,
    )
    asyncio.run(writing.write_file(guest, stream, {"path": path, "append": append}))


def contents(workspace: Path) -> dict[str, str]:
    assert os.listdir(workspace.parent) == ["workspace"]
    return {
        str(path.relative_to(workspace)): path.read_text() if path.is_file() else ""
        for path in workspace.rglob("*")
    }


def die() -> None:
    os.kill(os.getpid(), signal.SIGKILL)


def run_until_killed(action: Callable[[], object]) -> None:
    child = os.fork()
    if child == 0:
        try:
            action()
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL


@pytest.mark.parametrize("append", [False, True])
def test_a_finished_write_leaves_only_its_file(workspace: Path, append: bool) -> None:
    (workspace / "old").chmod(0o750)
    write(workspace, "old", append, lambda: None)
    write(workspace, "a/new", append, lambda: None)
    assert contents(workspace) == {"old": "old" * append + "onetwo", "a": "", "a/new": "onetwo"}
    assert (workspace / "old").stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize("append", [False, True])
@pytest.mark.parametrize("path", ["old", "new", "a/b/new"])
def test_an_interrupted_write_leaves_nothing(workspace: Path, path: str, append: bool) -> None:
    with pytest.raises(RefusalError, match="cancelled"):
        write(workspace, path, append, lambda: "cancel")
    assert contents(workspace) == {"old": "old"}

    run_until_killed(lambda: write(workspace, path, append, die))
    temporaries.remove_abandoned()
    assert contents(workspace) == {"old": "old"}


def test_a_kill_just_before_the_rename_leaves_nothing(
    workspace: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(os, "rename", lambda *_: die())
    run_until_killed(lambda: write(workspace, "old", False, lambda: None))
    temporaries.remove_abandoned()
    assert contents(workspace) == {"old": "old"}


def test_an_append_keeps_what_another_wrote_meanwhile(workspace: Path) -> None:
    write(workspace, "new", True, lambda: (workspace / "new").write_text("other"))
    assert contents(workspace)["new"] == "otheronetwo"


def test_only_recorded_temporaries_are_removed(workspace: Path) -> None:
    (workspace / ".incoming-1/deep").mkdir(parents=True)
    (workspace / ".incoming-own").write_text("own")
    os.symlink(workspace / ".incoming-1", temporaries.PENDING + ".incoming-1")
    os.symlink(workspace / "old", temporaries.PENDING + ".incoming-2")
    temporaries.remove_abandoned()
    assert sorted(os.listdir(workspace)) == [".incoming-own", "old"]


def test_an_upload_in_progress_counts_against_the_disk_limit(workspace: Path) -> None:
    limit = 1 << 20
    config = {
        "areas": [{"folders": [str(workspace)], "limit": limit}],
        "mounts": [],
        "empty": False,
    }
    processes: Any = SimpleNamespace(pids=list)
    disk = DiskWatch(Loop(), processes, Privileges(False, False), None, config)
    room = limit - (workspace / "old").stat().st_blocks * 512

    def reserve_the_rest() -> None:
        with pytest.raises(RefusalError, match="disk is full"):
            disk.reserve(room, str(workspace / "other"), "other").send(None)

    write(workspace, "new", False, reserve_the_rest, disk)
