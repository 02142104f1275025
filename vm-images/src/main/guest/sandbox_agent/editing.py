"""Replaces text in a file, and keeps the rest byte for byte."""

from __future__ import annotations

import os

from . import text, wire
from .errors import RefusalError, refusal_for
from .guest import Guest
from .link import Stream
from .names import existing_spelling
from .reading import open_regular
from .writing import replace

_MAX_BYTES = 32 << 20
_SHOWN_LINES = 20


async def edit_file(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    shown = request["path"]
    path = os.path.realpath(existing_spelling(guest.resolve(shown)))
    try:
        await guest.disk.reserve(os.path.getsize(path) + len(request["new_text"]), path, shown)
        # Nothing below awaits, so concurrent edits cannot overwrite each other.
        with open(open_regular(path, shown), "rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise RefusalError("too_large", f"{shown!r} is over 32 MiB. Use sed through exec.")
        edited, outcome = _edit(data, request)
        pieces = [b"", edited]

        async def source() -> bytes:
            return pieces.pop()

        await replace(guest, path, source, None)
    except OSError as error:
        raise refusal_for(error, repr(shown)) from None
    return outcome


def _edit(data: bytes, request: wire.Json) -> tuple[bytes, wire.Json]:
    charset = text.detect(data, whole=True)
    if charset is None:
        raise RefusalError("invalid_argument", "The file is not text. Use run_code to change it.")
    content = charset.decode(data[len(charset.bom) :], final=True)
    old, new = request["old_text"], request["new_text"]
    if text.has_crlf_only(content) or (old not in content and _with_crlf(old) in content):
        old, new = _with_crlf(old), _with_crlf(new)
    _require_match(content, old, request.get("replace_all", False))
    try:
        edited = charset.bom + charset.encode(content.replace(old, new))
    except UnicodeEncodeError as error:
        raise RefusalError(
            "invalid_argument",
            f"The file is saved as {charset.name}, which has no {error.object[error.start]!r}. "
            "Write it anew with write_file.",
        ) from None
    return edited, {"replaced": content.count(old), **text.describe(charset, content)}


def _with_crlf(lines: str) -> str:
    return lines.replace("\r\n", "\n").replace("\n", "\r\n")


def _require_match(content: str, old: str, many: bool) -> None:
    first = content.find(old)
    if first < 0:
        start = old.strip().split("\n")[0].strip()
        near = _lines_of(content, start) if start else ""
        hint = f" Its first line is at line {near}: compare from there." if near else ""
        raise RefusalError("not_found", f"old_text is not in the file.{hint} Nothing was changed.")
    if not many and content.find(old, first + 1) >= 0:
        raise RefusalError(
            "conflict",
            f"old_text matches {max(2, content.count(old))} times, at lines "
            f"{_lines_of(content, old)}. Nothing was changed. Add context, or pass replace_all.",
        )


def _lines_of(content: str, part: str) -> str:
    lines: list[str] = []
    position = content.find(part)
    while position >= 0 and len(lines) < _SHOWN_LINES:
        lines.append(str(content.count("\n", 0, position) + 1))
        position = content.find(part, position + 1)
    return ", ".join(lines) + (", …" if position >= 0 else "")
