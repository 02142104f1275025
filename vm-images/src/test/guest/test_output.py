import os
from pathlib import Path

import pytest

from sandbox_agent.loop import Loop
from sandbox_agent.output import Backlog, Capture, Pump

KEPT = 64 << 10


def captured(data: bytes, path: Path, room: int = 1 << 20) -> dict[str, object]:
    capture = Capture(str(path), room)
    for start in range(0, len(data), 1000):
        capture.add(data[start : start + 1000])
    return capture.finish()


def test_output_that_fits_is_whole_and_makes_no_file(tmp_path: Path) -> None:
    assert captured(b"x" * KEPT, tmp_path / "out") == {"head": "x" * KEPT, "size": KEPT}
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("padding", ["", "a", "aa", "aaa"])
def test_long_output_is_cut_between_characters_and_is_whole_in_a_file(
    tmp_path: Path, padding: str
) -> None:
    content = padding + "🙂" * KEPT + padding

    kept = captured(content.encode(), tmp_path / "out")

    assert kept["head"] == content.encode()[: KEPT // 2].decode(errors="ignore")
    assert kept["tail"] == content.encode()[-KEPT // 2 :].decode(errors="ignore")
    assert kept["size"] == kept["filed"] == len(content.encode())
    assert (tmp_path / "out").read_bytes() == content.encode()


def test_the_file_stops_at_its_room_and_the_total_is_reported(tmp_path: Path) -> None:
    kept = captured(b"x" * 200_000, tmp_path / "out", room=100_000)

    assert (kept["filed"], kept["total"]) == (100_000, 200_000)
    assert (tmp_path / "out").stat().st_size == 100_000


def test_the_oldest_files_make_room(tmp_path: Path) -> None:
    for time, name in enumerate(["old", "recent"]):
        (tmp_path / name).write_bytes(bytes(60_000))
        os.utime(tmp_path / name, (time, time))

    captured(b"x" * 100_000, tmp_path / "out", room=100_000)

    assert sorted(os.listdir(tmp_path)) == ["out", "recent"]


def test_head_and_tail_are_kept_when_no_file_can_be_made(tmp_path: Path) -> None:
    (tmp_path / "file").touch()

    kept = captured(b"x" * 100_000, tmp_path / "file" / "out")

    assert kept == {"head": "x" * (KEPT // 2), "tail": "x" * (KEPT // 2), "size": 100_000}


@pytest.mark.parametrize("length", [0, 1, 2, 3])
def test_half_a_character_is_held_back(length: int) -> None:
    half = "🙂".encode()[:length]
    capture = Capture(None)
    capture.add("é".encode() + half)

    assert capture.take_half_character() == half
    assert capture.kept() == {"head": "é", "size": 2}


def test_a_backlog_keeps_the_latest_bytes_and_reports_the_gap_once() -> None:
    backlog = Backlog()
    backlog.add(b"old" + b"x" * (1 << 20))

    notice, _, rest = backlog.take().partition(b"]\n")

    assert b" 3 bytes came too fast" in notice
    assert rest == b"x" * (1 << 20)
    assert backlog.take() == b""


def test_a_redirected_pipe_gives_each_sink_its_own_bytes() -> None:
    reader, writer = os.pipe()
    first, second = bytearray(), bytearray()
    pump = Pump(Loop(), reader, first.extend)

    os.write(writer, b"before")
    pump.redirect(second.extend)
    os.write(writer, b"after")
    os.close(writer)
    pump.drain()

    assert (first, second, pump.ended()) == (b"before", b"after", True)


def test_long_output_is_also_kept_with_the_last_version_of_each_line(tmp_path: Path) -> None:
    bar = b"".join(b"\rstep %d" % step for step in range(9000))

    kept = captured(b"start\r\n" + bar + b"\nwarning\n" + bar + b"\r", tmp_path / "out")

    assert kept["redrawn"]["head"] == "start\n\rstep 8999\nwarning\n\rstep 8999\r"


def test_binary_output_is_not_searched_for_redrawn_lines(tmp_path: Path) -> None:
    assert "redrawn" not in captured(b"a\r\0" * KEPT, tmp_path / "out")
