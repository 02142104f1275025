"""Distinguishes text from binary, and detects a text file's encoding."""

from __future__ import annotations

import codecs

SAMPLE_SIZE = 1 << 16
_BINARY_BYTES = frozenset([*range(7), *range(14, 27), *range(28, 32)])


class Charset:
    def __init__(self, name: str, codec: str, bom: bytes = b"") -> None:
        self.name = name
        self.codec = codec
        self.bom = bom
        self.newline = "\n".encode(codec)

    def decode(self, data: bytes, final: bool) -> str:
        """Decodes so that encode() gives the same bytes back, even those that are not valid."""
        return codecs.getincrementaldecoder(self.codec)(self._errors).decode(data, final)

    def encode(self, text: str) -> bytes:
        return text.encode(self.codec, self._errors)

    @property
    def _errors(self) -> str:
        return "surrogatepass" if len(self.newline) > 1 else "surrogateescape"


UTF_8 = Charset("utf-8", "utf-8")
WINDOWS_1252 = Charset("windows-1252", "cp1252")
_UNMARKED = Charset("utf-16le", "utf-16-le"), Charset("utf-16be", "utf-16-be")
_MARKED = (
    Charset("utf-8 with BOM", "utf-8", codecs.BOM_UTF8),
    Charset("utf-16le with BOM", "utf-16-le", codecs.BOM_UTF16_LE),
    Charset("utf-16be with BOM", "utf-16-be", codecs.BOM_UTF16_BE),
)


def has_crlf_only(content: str) -> bool:
    return 0 < content.count("\r\n") == content.count("\n")


def describe(charset: Charset, content: str) -> dict[str, str]:
    """How a file is saved, where that is not plain UTF-8."""
    traits = [charset.name] * (charset is not UTF_8) + ["CRLF line endings"] * ("\r\n" in content)
    return {"saved_as": ", ".join(traits)} if traits else {}


def detect(sample: bytes, whole: bool) -> Charset | None:
    """Judges by the first bytes of a file. None means binary."""
    for charset in _MARKED:
        if sample.startswith(charset.bom):
            return charset if _reads_as(charset, sample, whole) else None
    if _reads_as(UTF_8, sample, whole):
        return UTF_8
    for charset, high_bytes in zip(_UNMARKED, (sample[1::2], sample[::2])):
        low_bytes = sample.replace(b"\0", b"")
        is_latin = len(high_bytes) > 1 and high_bytes.count(0) * 10 >= len(high_bytes) * 9
        if is_latin and _BINARY_BYTES.isdisjoint(low_bytes) and _reads_as(charset, sample, whole):
            return charset
    if _BINARY_BYTES.isdisjoint(sample) and _mostly_ascii(sample):
        # One damaged byte must not make a UTF-8 file decode as a single-byte encoding. One byte
        # pair that happens to be valid UTF-8, as in „Gruß“, must not cause the reverse.
        readable = sample.decode(errors="ignore")
        valid = len(readable) - len(readable.encode("ascii", "ignore"))
        return UTF_8 if valid >= len(sample) - len(readable.encode()) else WINDOWS_1252
    return None


def _reads_as(charset: Charset, sample: bytes, whole: bool) -> bool:
    try:
        return "\0" not in codecs.getincrementaldecoder(charset.codec)().decode(sample, whole)
    except UnicodeDecodeError:
        return False


def _mostly_ascii(sample: bytes) -> bool:
    return len(sample.decode("ascii", "ignore")) * 3 >= len(sample) * 2
