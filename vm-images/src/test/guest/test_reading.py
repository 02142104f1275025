import base64
import json
import os
import random
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest

from sandbox_agent.errors import RefusalError
from sandbox_agent.reading import read_file


def read(path: Path, budget: int = 1000, **options: object) -> dict[str, Any]:
    guest: Any = SimpleNamespace(resolve=str)
    stream: Any = SimpleNamespace(cancelled=False)
    task = read_file(guest, stream, {"path": str(path), "budget": budget, **options})
    try:
        while True:
            task.send(None)
    except StopIteration as end:
        return end.value


def pages(path: Path, budget: int, **options: object) -> list[dict[str, Any]]:
    found = [read(path, budget, **options)]
    while position := {
        name: found[-1]["next_" + name]
        for name in ("offset", "byte_offset")
        if "next_" + name in found[-1]
    }:
        found.append(read(path, budget, **options, **position))
    return found


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("seed", range(5))
def test_the_pages_of_a_text_fit_the_budget_and_join_to_the_whole(
    tmp_path: Path, codec: str, seed: int
) -> None:
    letters = ["a", "é", "日", "🙂", '"', "\t", "\n", "\r\n", "long" * 30]
    content = "".join(random.Random(seed).choices(letters, k=300))
    (tmp_path / "file").write_bytes(content.encode(codec))

    parts = [page["content"] for page in pages(tmp_path / "file", 100)]

    assert "".join(parts) == content
    for part in parts:
        assert len(json.dumps(part, ensure_ascii=False)[1:-1].encode("utf-16-le")) // 2 <= 100


def test_the_pages_of_binary_data_join_to_the_whole(tmp_path: Path) -> None:
    data = bytes(range(256)) * 3
    (tmp_path / "file").write_bytes(data)

    found = pages(tmp_path / "file", 100)

    assert {page["encoding"] for page in found} == {"base64"}
    assert b"".join(base64.b64decode(page["content"]) for page in found) == data


def test_offset_and_limit_count_lines_from_one(tmp_path: Path) -> None:
    (tmp_path / "file").write_text("a\nb\nc\nd\n")

    page = read(tmp_path / "file", offset=2, limit=2)

    assert (page["content"], page["next_offset"], page["size"]) == ("b\nc\n", 4, 8)
    assert read(tmp_path / "file", offset=9)["content"] == ""


def test_a_damaged_byte_is_replaced_and_reported(tmp_path: Path) -> None:
    (tmp_path / "file").write_bytes("café crème and ".encode() + b"\xff")

    page = read(tmp_path / "file")

    assert (page["content"], page["damaged"]) == ("café crème and \ufffd", True)


def test_a_folder_is_listed_in_order_and_in_pages(tmp_path: Path) -> None:
    (tmp_path / "b").write_text("123")
    (tmp_path / "a").mkdir()
    (tmp_path / "c").symlink_to("b")
    os.mkfifo(tmp_path / "d")

    assert [page["entries"] for page in pages(tmp_path, 1)] == [
        [{"name": "a", "type": "directory", "size": 0}],
        [{"name": "b", "type": "file", "size": 3}],
        [{"name": "c", "type": "link", "size": 0}],
        [{"name": "d", "type": "other", "size": 0}],
    ]


@pytest.mark.parametrize(
    ("name", "options", "code", "reason"),
    [
        ("absent", {}, "not_found", "does not exist"),
        ("pipe", {}, "invalid_argument", "not a regular file"),
        ("loop", {}, "invalid_argument", "loop of links"),
        ("binary/below", {}, "invalid_argument", "treats a file as a folder"),
        ("binary", {"offset": 2}, "invalid_argument", "Use byte_offset"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_reason(
    tmp_path: Path, name: str, options: dict[str, Any], code: str, reason: str
) -> None:
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "binary").write_bytes(b"x\0")

    with pytest.raises(RefusalError, match=reason) as refusal:
        read(tmp_path / name, **options)

    assert refusal.value.code == code
