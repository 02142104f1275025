import pytest

from sandbox_agent.editing import _edit
from sandbox_agent.errors import RefusalError


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_edit_keeps_the_charset_and_the_line_endings(codec: str, newline: str) -> None:
    def saved(content: str) -> bytes:
        return content.replace("\n", newline).encode(codec)

    edited, outcome = _edit(
        saved("un café\none\ntwo\n"), {"old_text": "one\ntwo", "new_text": "thé\nthree"}
    )

    assert edited == saved("un café\nthé\nthree\n")
    assert outcome["replaced"] == 1


def test_an_edit_keeps_damaged_bytes_and_mixed_line_endings() -> None:
    start = "café crème ".encode() + b"\xff\n"

    edited, _ = _edit(start + b"a\r\nb\r\n", {"old_text": "a\nb", "new_text": "c\nd"})

    assert edited == start + b"c\r\nd\r\n"


def test_replace_all_counts_its_matches() -> None:
    request = {"old_text": "a", "new_text": "aa", "replace_all": True}

    assert _edit(b"a b a", request) == (b"aa b aa", {"replaced": 2})


@pytest.mark.parametrize(
    ("data", "old", "new", "code", "reason"),
    [
        (b"a\nb\na\n", "a", "c", "conflict", "2 times, at lines 1, 3"),
        (b"aaa", "aa", "c", "conflict", "2 times"),
        (b"a\nb\nc\n", "b\nd", "e", "not_found", "first line is at line 2"),
        (b"a\0", "a", "b", "invalid_argument", "not text"),
        ("un café".encode("cp1252"), "un", "日", "invalid_argument", "has no '日'"),
    ],
)
def test_an_edit_that_is_not_exact_is_refused(
    data: bytes, old: str, new: str, code: str, reason: str
) -> None:
    with pytest.raises(RefusalError, match=reason) as refusal:
        _edit(data, {"old_text": old, "new_text": new})

    assert refusal.value.code == code
