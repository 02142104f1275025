import filecmp
import io
import os
import subprocess
import tarfile
import tracemalloc
from pathlib import Path

import pytest

from agentic_sandbox import InvalidArgumentError, NotFoundError, Sandbox


def test_a_path_stays_data(sandbox: Sandbox) -> None:
    name = "a b&append=true#?+%2F é"
    sandbox.write_file(name, "é", mode=0o600)
    sandbox.write_file(name, b"\0", append=True)
    sandbox.write_file("empty", "")
    assert sandbox.read_file(name) == "é\0"
    assert sandbox.exec("stat", "-c", "%a", name).stdout == "600\n"
    assert [(one.name, one.size) for one in sandbox.list_files()] == [(name, 3), ("empty", 0)]


def test_a_listing_has_all_its_pages(sandbox: Sandbox) -> None:
    sandbox.exec("touch {1..5000}").check()
    assert sorted(int(one.name) for one in sandbox.list_files()) == list(range(1, 5001))


def test_a_large_file_is_never_in_memory(sandbox: Sandbox, tmp_path: Path) -> None:
    (tmp_path / "sent").write_bytes(os.urandom(40 << 20))
    tracemalloc.start()
    try:
        sandbox.upload(tmp_path / "sent", "large")
        sandbox.download("large", tmp_path / "received")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert filecmp.cmp(tmp_path / "sent", tmp_path / "received", shallow=False)
    assert peak < 10 << 20


def test_a_pipe_is_uploaded(sandbox: Sandbox) -> None:
    with subprocess.Popen(["echo", "piped"], stdout=subprocess.PIPE) as echo:
        assert echo.stdout
        sandbox.upload(echo.stdout, "f")
    assert b"".join(sandbox.stream_file("f")) == b"piped\n"


def test_a_folder_goes_in_and_comes_out_as_tar(sandbox: Sandbox, tmp_path: Path) -> None:
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/hello").write_text("#!/bin/sh\necho hello")
    (tmp_path / "bin/hello").chmod(0o755)
    sandbox.upload(tmp_path, "project")
    assert sandbox.exec(["project/bin/hello"]).stdout == "hello\n"
    archive = io.BytesIO()
    sandbox.download("project", archive)
    archive.seek(0)
    with tarfile.open(fileobj=archive) as tar:
        assert "./bin/hello" in tar.getnames()
    with pytest.raises(InvalidArgumentError, match="folder"):
        sandbox.read_file("project")
    with pytest.raises(NotFoundError):
        sandbox.read_file("missing")
