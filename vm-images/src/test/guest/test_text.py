import codecs

import pytest

from sandbox_agent import text


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (b"", "utf-8"),
        ("grüß 日本".encode(), "utf-8"),
        (codecs.BOM_UTF8 + b"a", "utf-8 with BOM"),
        (codecs.BOM_UTF16_LE + "日本".encode("utf-16-le"), "utf-16le with BOM"),
        (codecs.BOM_UTF16_BE + "日本".encode("utf-16-be"), "utf-16be with BOM"),
        ("plain".encode("utf-16-le"), "utf-16le"),
        ("plain".encode("utf-16-be"), "utf-16be"),
        ("un café noir".encode("cp1252"), "windows-1252"),
        ("ein „Gruß“ für dich".encode("cp1252"), "windows-1252"),
        ("café and crème, then damage ".encode() + b"\xff", "utf-8"),
    ],
)
def test_a_charset_is_detected_and_gives_the_same_bytes_back(data: bytes, name: str) -> None:
    charset = text.detect(data, whole=True)

    assert charset is not None
    assert charset.name == name
    content = charset.decode(data[len(charset.bom) :], final=True)
    assert charset.bom + charset.encode(content) == data


@pytest.mark.parametrize("data", [b"x\0", bytes(range(256)), b"\xfe\xfd\xfc", b"\xff\xfe\0\0"])
def test_binary_data_has_no_charset(data: bytes) -> None:
    assert text.detect(data, whole=True) is None


def test_a_sample_may_end_inside_a_character() -> None:
    assert text.detect("日本".encode()[:-1], whole=False) is text.UTF_8


@pytest.mark.parametrize(
    ("content", "expected"), [("a\r\nb\r\n", True), ("a\r\nb\n", False), ("a", False)]
)
def test_only_uniform_line_endings_count_as_crlf(content: str, expected: bool) -> None:
    assert text.has_crlf_only(content) is expected


def test_only_unusual_traits_are_described() -> None:
    assert text.describe(text.UTF_8, "a\n") == {}
    assert text.describe(text.WINDOWS_1252, "a\r\n") == {
        "saved_as": "windows-1252, CRLF line endings"
    }
