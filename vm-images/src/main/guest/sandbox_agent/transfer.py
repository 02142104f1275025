"""Sends files and listings of any size to the host, as data frames."""

from __future__ import annotations

import os
import stat
import time
import zlib

from . import file_index, wire
from .errors import refusal_for
from .guest import Guest
from .link import Stream
from .loop import pause, until
from .names import existing_spelling
from .open_files import open_for_writing
from .reading import open_regular
from .system_changes import CLOCK_REALTIME_COARSE

_PIECE = wire.WINDOW // 4
_MAX_UNREADABLE = 5
_KINDS = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


async def send_file(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    path = existing_spelling(guest.resolve(request["path"]))
    if os.path.isdir(path):
        unreadable = await _unreadable_in(path) if request.get("list_unreadable") else []
        return {"folder": _as_text(guest, os.path.realpath(path)), "unreadable": unreadable}
    try:
        with open(open_regular(path, request["path"]), "rb", buffering=0) as file:
            while not stream.cancelled and (data := file.read(_PIECE)):
                await _send(stream, data)
    except OSError as error:
        raise refusal_for(error, repr(request["path"])) from None
    return {}


def _as_text(guest: Guest, folder: str) -> str:
    """The host handles only UTF-8, so it gets a link to a folder whose path is not."""
    if folder.encode(errors="replace").decode() == folder:
        return folder
    link = f"{guest.scratch_folder}/folder-{os.urandom(6).hex()}"
    os.makedirs(guest.scratch_folder, exist_ok=True)
    os.symlink(folder, link)
    return link + "/."


async def _unreadable_in(top: str) -> list[str]:
    """The first few, relative to the folder."""
    found: list[str] = []
    for folder, subfolders, names in os.walk(top):
        for entries, mode in ((names, os.R_OK), (subfolders, os.R_OK | os.X_OK)):
            paths = (os.path.join(folder, name) for name in entries)
            found += [path for path in paths if not (os.path.islink(path) or os.access(path, mode))]
        if len(found) > _MAX_UNREADABLE:
            break
        await pause()
    return [ascii(os.path.relpath(path, top)) for path in found[: _MAX_UNREADABLE + 1]]


async def list_folders(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """One line of JSON for each entry of these folders of the workspace. No link is followed.

    Each folder gets a version, unless a change could go unseen. A folder whose version the host
    holds already is not listed.
    """
    held, versions = request.get("versions", {}), {}
    written = await _inodes_open_for_writing(guest)
    for folder in request["folders"]:
        began = time.clock_gettime_ns(CLOCK_REALTIME_COARSE)
        try:
            entries = _statuses(os.path.join(guest.workspace, folder))
            stamps = [(name, status.st_ino, status.st_ctime_ns) for name, status in entries]
            # A second change within the same tick of the clock would get the same ctime.
            if written is not None and all(
                stamp < began and inode not in written for _, inode, stamp in stamps
            ):
                versions[folder] = str(hash(tuple(stamps)))
            if versions.get(folder, "unknown") != held.get(folder):
                lines = [_describe(guest, folder, *entry) for entry in entries]
                await _send(stream, b"".join(lines))
        except OSError as error:
            raise refusal_for(error, repr(folder)) from None
        await pause()
    return {"versions": versions}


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


async def _inodes_open_for_writing(guest: Guest) -> set[int] | None:
    """None if ctimes cannot be relied on."""
    if not file_index.stamps_changes(guest.workspace):
        return None
    await file_index.await_next_tick()
    try:
        written = await open_for_writing(guest.processes.pids(), guest.privileges)
    except PermissionError:
        return None
    return {inode for _, inode in written}


def _statuses(folder: str) -> list[tuple[str, os.stat_result]]:
    fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        entries = []
        for name in os.listdir(fd):
            try:
                entries.append((name, os.lstat(name, dir_fd=fd)))
            except FileNotFoundError:
                continue
        return entries
    finally:
        os.close(fd)


def _describe(guest: Guest, folder: str, name: str, status: os.stat_result) -> bytes:
    try:
        kind = _KINDS.get(stat.S_IFMT(status.st_mode))
        target = os.readlink(os.path.join(guest.workspace, folder, name)) if kind == "link" else ""
        name.encode()
    except (FileNotFoundError, UnicodeError):  # Any other would pass for a deleted file.
        return b""
    facts = {"folder": folder, "name": name, "kind": kind, "target": target}
    numbers = {"mode": status.st_mode & 0o777, "size": status.st_size, "time": status.st_mtime_ns}
    return wire.encode({**facts, **numbers}) + b"\n" if kind else b""


async def _send(stream: Stream, data: bytes) -> None:
    stream.send(wire.DATA, data)
    await until(lambda: not stream.congested)
