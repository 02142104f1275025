import os
import tempfile
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest

from sandbox_agent.disk import DiskWatch
from sandbox_agent.loop import Loop
from sandbox_agent.privileges import Privileges

LIMIT = 1 << 20


def is_full(own: Path) -> bool:
    config = {
        "areas": [{"folders": [str(own)], "limit": LIMIT}],
        "mounts": [str(own / "mount")],
        "empty": False,
    }
    # The same process twice stands for a descriptor that a child has inherited.
    processes: Any = SimpleNamespace(pids=lambda: [os.getpid()] * 2, allow_writing=bool)
    disk = DiskWatch(Loop(), processes, Privileges(False, False), None, config)
    task = disk.refresh()
    with suppress(StopIteration):
        while True:
            task.send(None)
    return disk.full


@pytest.mark.parametrize(
    ("folder", "size", "fills"),
    [
        ("own", 2 * LIMIT, True),
        ("own", LIMIT * 2 // 3, False),
        ("own/mount", 2 * LIMIT, False),
        ("own-not", 2 * LIMIT, False),
    ],
)
def test_a_deleted_file_counts_once_and_while_it_is_open(
    tmp_path: Path, folder: str, size: int, fills: bool
) -> None:
    (tmp_path / "own/mount").mkdir(parents=True)
    (tmp_path / "own-not").mkdir()
    with tempfile.TemporaryFile(dir=tmp_path / folder) as file:
        file.write(os.urandom(size))
        file.flush()
        assert is_full(tmp_path / "own") == fills
    assert not is_full(tmp_path / "own")


def test_a_neighbour_that_frees_space_does_not_hide_a_full_disk(tmp_path, monkeypatch):
    config = {"areas": [{"folders": [str(tmp_path)], "limit": LIMIT}], "mounts": [], "empty": True}
    processes: Any = SimpleNamespace(pids=list, allow_writing=bool)
    disk = DiskWatch(Loop(), processes, Privileges(False, False), None, config)
    (tmp_path / "big").write_bytes(b"x" * 2 * LIMIT)
    monkeypatch.setattr("sandbox_agent.disk._free", lambda _: 1 << 60)
    for step, is_seen in ((disk.refresh, False), (disk.measure_if_old, True)):
        with pytest.raises(StopIteration):
            step().send(None)
        assert disk.full == is_seen
