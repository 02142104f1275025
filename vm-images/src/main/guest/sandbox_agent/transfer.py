"""Sends files and listings of any size to the host, as data frames."""

from __future__ import annotations

import os
import stat
import zlib

from . import wire
from .errors import refusal_for
from .guest import Guest
from .link import Stream
from .loop import pause, until
from .reading import open_regular

_PIECE = wire.WINDOW // 4
_KINDS = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


async def send_file(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    path = guest.resolve(request["path"])
    if os.path.isdir(path):
        return {"folder": os.path.realpath(path)}
    try:
        with open(open_regular(path, request["path"]), "rb", buffering=0) as file:
            while not stream.cancelled and (data := file.read(_PIECE)):
                await _send(stream, data)
    except OSError as error:
        raise refusal_for(error, repr(request["path"])) from None
    return {}


async def list_folders(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """One line of JSON for each entry of these folders of the workspace. No link is followed."""
    for folder in request["folders"]:
        try:
            entries = os.scandir(os.path.join(guest.workspace, folder))
            lines = [line for entry in entries if (line := _describe(folder, entry))]
        except OSError as error:
            raise refusal_for(error, repr(folder)) from None
        await _send(stream, b"".join(lines))
    return {}


async def checksum_files(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    sums = []
    for path in request["paths"]:
        total = 0
        with open(open_regular(f"{guest.workspace}/{path}", path), "rb", buffering=0) as file:
            while not stream.cancelled and (data := file.read(_PIECE)):
                total = zlib.crc32(data, total)
                await pause()
        sums.append(total)
    return {"sums": sums}


def _describe(folder: str, entry: os.DirEntry[str]) -> bytes:
    try:
        status = entry.stat(follow_symlinks=False)
        kind = _KINDS.get(stat.S_IFMT(status.st_mode))
        target = os.readlink(entry.path) if kind == "link" else ""
        entry.name.encode()
    except (FileNotFoundError, UnicodeError):  # Any other would pass for a deleted file.
        return b""
    facts = {"folder": folder, "name": entry.name, "kind": kind, "target": target}
    numbers = {"mode": status.st_mode & 0o777, "size": status.st_size, "time": status.st_mtime_ns}
    return wire.encode({**facts, **numbers}) + b"\n" if kind else b""


async def _send(stream: Stream, data: bytes) -> None:
    stream.send(wire.DATA, data)
    await until(lambda: not stream.congested)
