"""Tells text from binary, and how a text file was saved."""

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
_MARKED = (
    Charset("utf-8 with BOM", "utf-8", codecs.BOM_UTF8),
    Charset("utf-16le with BOM", "utf-16-le", codecs.BOM_UTF16_LE),
    Charset("utf-16be with BOM", "utf-16-be", codecs.BOM_UTF16_BE),
)


def detect(sample: bytes, whole: bool) -> Charset | None:
    """Judges by the first bytes of a file. None means binary."""
    for charset in _MARKED:
        if sample.startswith(charset.bom):
            return charset if _reads_as(charset, sample, whole) else None
    if _reads_as(UTF_8, sample, whole):
        return UTF_8
    if _BINARY_BYTES.isdisjoint(sample) and _mostly_ascii(sample):
        # One damaged byte must not turn every other accent of a UTF-8 file into two letters.
        readable = sample.decode(errors="ignore")
        return WINDOWS_1252 if readable.isascii() else UTF_8
    return None


def _reads_as(charset: Charset, sample: bytes, whole: bool) -> bool:
    try:
        return "\0" not in codecs.getincrementaldecoder(charset.codec)().decode(sample, whole)
    except UnicodeDecodeError:
        return False


def _mostly_ascii(sample: bytes) -> bool:
    return len(sample.decode("ascii", "ignore")) * 3 >= len(sample) * 2
