"""Reads one page of a file or a folder, sized to fit a result."""

from __future__ import annotations

import binascii
import os
import stat

from . import text, wire
from .code import run_job
from .errors import RefusalError, refusal_for
from .guest import Guest
from .link import Stream
from .loop import pause
from .names import existing_spelling

_SEEK_CHUNK = 1 << 20
_ENTRY_OVERHEAD = 64
_MAX_PICTURE = 64 << 20
_MAX_CONVERTED = 64 << 20
_HAS_TEXT = "To get this document's text, read it with encoding text."
_PICTURE_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*")


async def read_file(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    asked = guest.resolve(request["path"])
    path = existing_spelling(asked)
    page = await _read(guest, stream, path, request)
    return page if path == asked else {"note": f"Its exact path is {path!a}.", **page}


async def _read(guest: Guest, stream: Stream, path: str, request: wire.Json) -> wire.Json:
    try:
        if os.path.isdir(path):
            return _list_folder(path, request)
        fd = open_regular(path, request["path"])
        try:
            document = _document_kind(fd, path)
            if "charset" in request:
                return await _page_of(_decode(fd, request["charset"]), fd, stream, request)
            if document and request.get("extract"):
                return await _page_of(await _extract(guest, path, document), fd, stream, request)
            if document and "encoding" not in request:
                return {"note": _HAS_TEXT, **await _read_page(fd, stream, request)}
            picture = await _picture(guest, fd, path, request)
            if "data" in picture:
                return picture
            return {**picture, **await _read_page(fd, stream, request)}
        finally:
            os.close(fd)
    except OSError as error:
        raise refusal_for(error, repr(request["path"])) from None


def open_regular(path: str, shown: str) -> int:
    """Opens only a regular file, because a pipe or a device could block the agent for ever."""
    if stat.S_ISREG(os.stat(path).st_mode):
        fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        if stat.S_ISREG(os.fstat(fd).st_mode):
            return fd
        os.close(fd)
    raise RefusalError("invalid_argument", f"{shown!r} is not a regular file. Use exec for it.")


def _document_kind(fd: int, path: str) -> str | None:
    start, name = os.pread(fd, 8, 0), path.lower()
    if start.startswith(b"%PDF-"):
        return "pdf"
    if start.startswith(b"PK") and name.endswith((".xlsx", ".xlsm", ".docx")):
        return "office"
    return "notebook" if name.endswith(".ipynb") else None


async def _extract(guest: Guest, path: str, kind: str) -> wire.Json:
    reply = await run_job(guest, {"path": path, "document": kind})
    if "text" not in reply:
        reason = reply.get("failure", "it takes too long or too much memory. Use run_code")
        raise RefusalError("invalid_argument", f"The file's text cannot be read: {reason}.")
    return reply


def _decode(fd: int, charset: str) -> wire.Json:
    if os.fstat(fd).st_size > _MAX_CONVERTED:
        raise RefusalError("too_large", "The file is over 64 MiB. Convert it with iconv.")
    try:
        content = os.pread(fd, _MAX_CONVERTED, 0).decode(charset, "replace")
    except (LookupError, UnicodeError):
        message = f"encoding must be text, base64 or a charset such as gbk, not {charset[:40]!r}."
        raise RefusalError("invalid_argument", message) from None
    return {"text": content.removeprefix("\ufeff"), "damaged": "\ufffd" in content}


async def _page_of(converted: wire.Json, fd: int, stream: Stream, request: wire.Json) -> wire.Json:
    """Offsets count in the converted text, and the size is the file's."""
    with open(os.memfd_create("text"), "wb") as file:
        file.write(converted.pop("text").encode(errors="replace"))
        file.flush()
        page = await _read_page(file.fileno(), stream, {**request, "encoding": "utf-8"})
    page.pop("saved_as", None)
    return {**page, **converted, "size": os.fstat(fd).st_size}


async def _picture(guest: Guest, fd: int, path: str, request: wire.Json) -> wire.Json:
    start, size = os.pread(fd, 16, 0), os.fstat(fd).st_size
    is_picture = (
        start.startswith(_PICTURE_STARTS)
        or start[8:12] == b"WEBP"
        or (start[:2], start[6:10]) == (b"BM", bytes(4))
    )
    if not is_picture or "encoding" in request or "byte_offset" in request:
        return {}
    if size > _MAX_PICTURE:
        return {"note": "The picture is not shown: it is over 64 MiB."}
    return {"size": size, **await run_job(guest, {"path": path})}


async def _read_page(fd: int, stream: Stream, request: wire.Json) -> wire.Json:
    sample = os.pread(fd, text.SAMPLE_SIZE, 0)
    size = os.fstat(fd).st_size or len(sample)  # Files in /proc claim to be empty.
    charset = text.detect(sample, whole=len(sample) < text.SAMPLE_SIZE)
    wanted = request.get("encoding")
    if wanted == "base64" or (charset is None and wanted is None):
        if "offset" in request or "limit" in request:
            message = "offset and limit count lines, and base64 has none. Use byte_offset."
            raise RefusalError("invalid_argument", message)
        return {"size": size, **_binary_page(fd, request.get("byte_offset", 0), request["budget"])}
    charset = charset or text.UTF_8
    if "byte_offset" in request:
        start = max(request["byte_offset"], len(charset.bom))
    else:
        start = await _start_of_line(fd, stream, charset, request.get("offset", 1))
    page = _text_page(fd, charset, start, request)
    if page.get("damaged") and sample.isascii():  # The start of the file could not tell.
        later = text.detect(os.pread(fd, text.SAMPLE_SIZE, start), whole=False)
        page = _text_page(fd, later, start, request) if later is text.WINDOWS_1252 else page
    return {"size": size, **page}


def _binary_page(fd: int, start: int, budget: int) -> wire.Json:
    length = budget // 4 * 3
    data = os.pread(fd, length + 1, start)
    content = binascii.b2a_base64(data[:length], newline=False).decode()
    page = {"encoding": "base64", "content": content}
    return {**page, "next_byte_offset": start + length} if len(data) > length else page


async def _start_of_line(fd: int, stream: Stream, charset: text.Charset, line: int) -> int:
    position = len(charset.bom)
    left = line - 1
    while left and not stream.cancelled:
        data = os.pread(fd, _SEEK_CHUNK, position)
        chunk = charset.decode(data, final=False)
        if not chunk:
            return position + len(data)
        passed = min(left, chunk.count("\n"))
        left -= passed
        if not left:
            chunk = chunk[: len(chunk) - len(chunk.split("\n", passed)[-1])]
        position += len(charset.encode(chunk))
        await pause()
    return position


def _text_page(fd: int, charset: text.Charset, start: int, request: wire.Json) -> wire.Json:
    length = 4 * request["budget"] + 8
    data = os.pread(fd, length, start)
    available = charset.decode(
        data[: len(data) - len(data) % len(charset.newline)], len(data) < length
    )
    content = _fitting_prefix(available, request["budget"])
    limit = request.get("limit")
    if limit and content.count("\n") >= limit:
        content = content[: len(content) - len(content.split("\n", limit)[-1])]
    page: wire.Json = {"encoding": "utf-8"}
    if len(content) < len(available):
        if "\n" in content:
            content = content[: content.rindex("\n") + 1]
        if "\n" in content and "byte_offset" not in request:
            page["next_offset"] = request.get("offset", 1) + content.count("\n")
        else:
            page["next_byte_offset"] = start + len(charset.encode(content))
    shown = charset.encode(content).decode(charset.codec, "replace")
    if shown != content:
        page["damaged"] = True
    return {**page, **text.describe(charset, shown), "content": shown}


def _fitting_prefix(content: str, budget: int) -> str:
    """The budget counts UTF-16 units of JSON, in which one character can take six."""
    content = content[:budget]
    while (cost := len(wire.encode({"": content}).decode().encode("utf-16-le")) // 2) > budget + 7:
        content = content[: len(content) * budget // cost]
    return content


def _list_folder(path: str, request: wire.Json) -> wire.Json:
    names = sorted(os.listdir(path))
    first = request.get("offset", 1) - 1
    room = request["budget"]
    entries: list[wire.Json] = []
    for name in names[first : first + request.get("limit", len(names))]:
        room -= len(wire.encode({"": name})) + _ENTRY_OVERHEAD
        if room < 0 and entries:
            break
        entries.append(_entry(path, name))
    after = first + len(entries)
    return {"entries": entries, **({"next_offset": after + 1} if after < len(names) else {})}


def _entry(folder: str, name: str) -> wire.Json:
    try:
        status = os.lstat(os.path.join(folder, name))
    except OSError:
        return {"name": name, "type": "other", "size": 0}
    kinds = {stat.S_IFREG: "file", stat.S_IFDIR: "directory", stat.S_IFLNK: "link"}
    kind = kinds.get(stat.S_IFMT(status.st_mode), "other")
    return {"name": name, "type": kind, "size": status.st_size if kind == "file" else 0}
