"""Writes and applies a stream of changed files. The host stores such streams and never reads them.

The stream has a line of JSON for each entry, and after a file's line its bytes. A folder comes
before its content, and its line lists all its names, so whatever else is there has been removed.
"""

from __future__ import annotations

import errno
import os
import stat

from . import wire
from .errors import DISK_FULL, RefusalError
from .link import Stream
from .loop import until
from .privileges import Privileges
from .system_changes import MountPoints

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable, Container, Iterable, Iterator

PIECE = wire.WINDOW // 4


def encode(
    paths: Iterable[str], privileges: Privileges, unread: list[str], left_out: Container[str] = ()
) -> Iterator[bytes]:
    """Adds to `unread` what it cannot read. The paths that are left out count as removed."""
    first_names: dict[tuple[int, int], str] = {}
    for path in paths:
        try:
            with privileges.raised():
                entry, fd = _describe(path, first_names, left_out)
        except (FileNotFoundError, NotADirectoryError):
            continue  # The upper layer marks a removal, or a process has just made one.
        except OSError:
            unread.append(path)
            continue
        try:
            yield line(entry)
            for offset in range(0, entry.get("size", 0), PIECE):
                size = min(PIECE, entry["size"] - offset)
                yield os.pread(fd, size, offset).ljust(size, b"\0")  # It may have shrunk.
        finally:
            if fd >= 0:
                os.close(fd)


def line(entry: wire.Json) -> bytes:
    import json  # Unlike wire, it keeps names that are not UTF-8.

    return json.dumps(entry).encode() + b"\n"


async def send(stream: Stream, pieces: Iterable[bytes]) -> None:
    for piece in pieces:
        if stream.cancelled:
            break
        stream.send(wire.DATA, piece)
        await until(lambda: not stream.congested)


def _describe(
    path: str, first_names: dict[tuple[int, int], str], left_out: Container[str]
) -> tuple[wire.Json, int]:
    """Also gives a file's descriptor, and otherwise -1."""
    status = os.lstat(path or "/")
    entry = _attributes(path, status)
    if stat.S_ISDIR(status.st_mode):
        entry["names"] = [one for one in os.listdir(path + "/") if f"{path}/{one}" not in left_out]
    elif stat.S_ISLNK(status.st_mode):
        entry["target"] = os.readlink(path)
    elif stat.S_ISREG(status.st_mode):
        inode = status.st_dev, status.st_ino
        if inode in first_names:
            return {**entry, "same_as": first_names[inode]}, -1
        fd = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        if status.st_nlink > 1:
            first_names[inode] = path
        status = os.fstat(fd)  # The path may lead to another user's file by now.
        return {**_attributes(path, status), "size": status.st_size}, fd
    return entry, -1


def _attributes(path: str, status: os.stat_result) -> wire.Json:
    owner = status.st_uid, status.st_gid
    return {"path": path, "mode": status.st_mode, "time": status.st_mtime_ns, "owner": owner}


class Input:
    def __init__(self, read: Callable[[], Awaitable[bytes]]) -> None:
        self._read = read
        self._buffer = bytearray()

    async def entry(self) -> wire.Json | None:
        while b"\n" not in self._buffer:
            if not (data := await self._read()):
                if self._buffer:
                    raise _cut_short()
                return None
            self._buffer += data
        return wire.decode(await self.take(self._buffer.index(b"\n") + 1))

    async def take(self, most: int) -> bytes:
        self._buffer = self._buffer or bytearray(await self._read())
        if not (data := bytes(self._buffer[:most])):
            raise _cut_short()
        del self._buffer[:most]
        return data


async def apply(source: Input, privileges: Privileges, mounts: MountPoints) -> list[str]:
    """Gives the paths that could not be restored."""
    skipped: list[str] = []
    folders: dict[str, wire.Json] = {}
    while entry := await source.entry():
        path, fd, is_made = entry["path"], -1, False
        try:
            with privileges.raised():
                _refuse_links_above(path, folders)
                fd, is_made = _create(entry, mounts), True
        except OSError as error:
            if error.errno == errno.ENOSPC:
                raise _no_room() from None
            skipped.append(path)
        try:
            await _fill(source, fd, entry.get("size", 0))
        finally:
            if fd >= 0:
                os.close(fd)
        if is_made and "names" in entry:
            folders[path] = entry
        elif is_made:
            _set_attributes(privileges, entry, skipped)
    for folder in reversed(folders.values()):
        _set_attributes(privileges, folder, skipped)
    return skipped


def keep_only(folder: str, names: set[str], mounts: MountPoints) -> None:
    for path in (f"{folder}/{name}" for name in set(os.listdir(folder + "/")) - names):
        if not mounts.need(path):
            remove(path)
        elif path not in mounts.paths:
            keep_only(path, set(), mounts)


def remove(path: str) -> None:
    pending, folders = [path], []
    while pending:
        path = pending.pop()
        if _is_folder(path):
            _make_writable(path)
            folders.append(path)
            pending += [f"{path}/{name}" for name in os.listdir(path)]
        elif os.path.lexists(path):
            os.unlink(path)
    for folder in reversed(folders):
        os.rmdir(folder)


def _refuse_links_above(path: str, known_folders: Container[str]) -> None:
    """Stops root from writing through a link that replaced a folder during a save."""
    parent = path.rpartition("/")[0]
    if parent and parent not in known_folders and os.path.realpath(parent) != parent:
        raise NotADirectoryError(parent)


def _create(entry: wire.Json, mounts: MountPoints) -> int:
    """Gives a file's descriptor, and otherwise -1."""
    path = entry["path"]
    if mounts.cover(path):
        raise FileExistsError(path)
    if "names" in entry:
        if path and not _is_folder(path):
            remove(path)
            os.mkdir(path, 0o700)
        _make_writable(path or "/")
        keep_only(path, set(entry["names"]), mounts)
        return -1
    remove(path)
    if "size" in entry:
        return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    if "same_as" in entry:
        os.link(entry["same_as"], path)
    elif "target" in entry:
        os.symlink(entry["target"], path)
    else:
        os.mknod(path, entry["mode"])  # A named pipe or a socket.
    return -1


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _make_writable(folder: str) -> None:
    """For an agent without root's capabilities. Go's module cache has read-only folders."""
    status = os.lstat(folder)
    if status.st_uid == os.getuid() and ~status.st_mode & stat.S_IRWXU:
        os.chmod(folder, status.st_mode | stat.S_IRWXU)


async def _fill(source: Input, fd: int, size: int) -> None:
    offset = 0
    while offset < size:
        data = await source.take(size - offset)
        if fd >= 0 and data.strip(b"\0") and os.pwrite(fd, data, offset) < len(data):
            raise _no_room()
        offset += len(data)
    if fd >= 0:
        os.ftruncate(fd, size)  # Zeros were not written, so a sparse file stays sparse.


def _set_attributes(privileges: Privileges, entry: wire.Json, skipped: list[str]) -> None:
    path = entry["path"] or "/"
    try:
        with privileges.raised():
            status = os.lstat(path)
            if [status.st_uid, status.st_gid] != entry["owner"]:
                os.lchown(path, *entry["owner"])
            if "target" not in entry and os.lstat(path).st_mode != entry["mode"]:
                os.chmod(path, stat.S_IMODE(entry["mode"]))
            if privileges.can_switch_user or status.st_uid == os.getuid():
                os.utime(path, ns=(entry["time"],) * 2, follow_symlinks=False)
    except OSError:
        skipped.append(path)


def _no_room() -> RefusalError:
    return RefusalError("quota_exceeded", f"The saved files were not restored: {DISK_FULL}")


def _cut_short() -> RefusalError:
    return RefusalError("internal", "The saved changes are cut short.")
