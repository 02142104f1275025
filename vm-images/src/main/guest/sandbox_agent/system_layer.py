"""Carries a sandbox's changes to its system into a copy, a checkpoint or its next Pod.

The stream has a line of JSON for each entry, and after a file's line its bytes. The first line
names the image. A folder's line lists all its names, so whatever else is there has been removed.
An unchanged system gives an empty stream. The host stores the stream and never reads it.
"""

from __future__ import annotations

import os
import stat

from . import code, wire
from .errors import RefusalError
from .guest import Guest
from .link import Stream
from .loop import pause, until
from .system_changes import MountPoints

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable, Iterator

_PIECE = wire.WINDOW // 4
_MAX_REPORTED = 10


async def send_system(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    unread: list[str] = []
    for piece in _pieces(guest, unread):
        if stream.cancelled:
            break
        stream.send(wire.DATA, piece)
        await until(lambda: not stream.congested)
    return {"skipped": unread[:_MAX_REPORTED]}


async def receive_system(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    return await _apply(guest, stream.read, request)


async def store_system(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """In a Pod, whose own layer ends with it: writes the stream to a file on the disk."""
    partial = request["path"] + ".partial"
    with guest.privileges.raised():
        _remove(partial)
        fd = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        if guest.privileges.can_switch_user:
            os.fchown(fd, 0, 0)
    with open(fd, "wb") as file:
        for piece in _pieces(guest, []):
            file.write(piece)
            await pause()
        file.flush()
        os.fsync(fd)
    with guest.privileges.raised():
        os.rename(partial, request["path"])
    return {}


async def load_system(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    with guest.privileges.raised():
        if not os.path.exists(request["path"]):
            return {}
        fd = os.open(request["path"], os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)

    async def read() -> bytes:
        await pause()
        return os.read(fd, _PIECE)

    try:
        # The user could have written that file, and must not become root through it.
        if guest.privileges.can_switch_user and os.fstat(fd).st_uid:
            return {"skipped": ["/"]}
        return await _apply(guest, read, request)
    finally:
        os.close(fd)


async def empty_folders(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """Removes what the image put there, which a saved state may have deleted."""
    mounts = MountPoints()
    with guest.privileges.raised():
        for folder in request["folders"]:
            _keep_only(folder, set(), mounts)
    return {}


def _pieces(guest: Guest, unread: list[str]) -> Iterator[bytes]:
    if not guest.system:
        return
    first_names: dict[tuple[int, int], str] = {}
    is_first = True
    for path, _ in guest.system.walk():
        try:
            with guest.privileges.raised():
                entry, fd = _describe(path, first_names)
        except (FileNotFoundError, NotADirectoryError):
            continue  # The upper layer marks a removal, or a process has just made one.
        except OSError:
            unread.append(path)
            continue
        try:
            if is_first:
                is_first = False
                yield _line({"image": guest.system.image})
            yield _line(entry)
            for offset in range(0, entry.get("size", 0), _PIECE):
                size = min(_PIECE, entry["size"] - offset)
                yield os.pread(fd, size, offset).ljust(size, b"\0")  # It may have shrunk.
        finally:
            if fd >= 0:
                os.close(fd)


def _describe(path: str, first_names: dict[tuple[int, int], str]) -> tuple[wire.Json, int]:
    """Also gives a file's descriptor, and otherwise -1."""
    status = os.lstat(path or "/")
    entry: wire.Json = {"path": path, "mode": status.st_mode, "time": status.st_mtime_ns}
    entry["owner"] = status.st_uid, status.st_gid
    if stat.S_ISDIR(status.st_mode):
        entry["names"] = os.listdir(path + "/")
    elif stat.S_ISLNK(status.st_mode):
        entry["target"] = os.readlink(path)
    elif stat.S_ISREG(status.st_mode):
        inode = status.st_dev, status.st_ino
        if inode in first_names:
            return {**entry, "same_as": first_names[inode]}, -1
        fd = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        if status.st_nlink > 1:
            first_names[inode] = path
        return {**entry, "size": status.st_size}, fd
    return entry, -1


def _line(entry: wire.Json) -> bytes:
    import json  # Unlike wire, it keeps names that are not UTF-8.

    return json.dumps(entry).encode() + b"\n"


class _Input:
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


async def _apply(
    guest: Guest, read: Callable[[], Awaitable[bytes]], request: wire.Json
) -> wire.Json:
    source = _Input(read)
    if not (first := await source.entry()):
        return {}
    if not request.get("any_image") and (not guest.system or guest.system.image != first["image"]):
        return {"other_image": True}
    mounts = MountPoints()
    skipped: list[str] = []
    folders: list[wire.Json] = []
    while entry := await source.entry():
        fd = -1
        try:
            with guest.privileges.raised():
                fd = _create(entry, mounts)
        except OSError:
            skipped.append(entry["path"])
        try:
            await _fill(source, fd, entry.get("size", 0))
        finally:
            if fd >= 0:
                os.close(fd)
        if "names" in entry:
            folders.append(entry)
        elif skipped[-1:] != [entry["path"]]:
            _set_attributes(guest, entry, skipped)
    for folder in reversed(folders):
        if not mounts.cover(folder["path"]):
            _set_attributes(guest, folder, skipped)
    if "python" in guest.interpreters:
        await code.restart(guest, "python")  # Its own files may have changed.
    return {"skipped": [path or "/" for path in skipped[:_MAX_REPORTED]]}


def _create(entry: wire.Json, mounts: MountPoints) -> int:
    """Gives a file's descriptor, and otherwise -1."""
    path = entry["path"]
    if mounts.cover(path):
        raise FileExistsError(path)
    if "names" in entry:
        if path and (os.path.islink(path) or not os.path.isdir(path)):
            _remove(path)
            os.mkdir(path, 0o700)
        _keep_only(path, set(entry["names"]), mounts)
        return -1
    _remove(path)
    if "size" in entry:
        return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    if "same_as" in entry:
        os.link(entry["same_as"], path)
    elif "target" in entry:
        os.symlink(entry["target"], path)
    else:
        os.mknod(path, entry["mode"])  # A named pipe or a socket.
    return -1


async def _fill(source: _Input, fd: int, size: int) -> None:
    offset = 0
    while offset < size:
        data = await source.take(size - offset)
        if fd >= 0 and data.strip(b"\0") and os.pwrite(fd, data, offset) < len(data):
            raise RefusalError("quota_exceeded", "The system's changes do not fit the disk.")
        offset += len(data)
    if fd >= 0:
        os.ftruncate(fd, size)  # Zeros were not written, so a sparse file stays sparse.


def _set_attributes(guest: Guest, entry: wire.Json, skipped: list[str]) -> None:
    path = entry["path"] or "/"
    try:
        with guest.privileges.raised():
            status = os.lstat(path)
            if [status.st_uid, status.st_gid] != entry["owner"]:
                os.lchown(path, *entry["owner"])
            if "target" not in entry and os.lstat(path).st_mode != entry["mode"]:
                os.chmod(path, stat.S_IMODE(entry["mode"]))
            if guest.privileges.can_switch_user or status.st_uid == os.getuid():
                os.utime(path, ns=(entry["time"],) * 2, follow_symlinks=False)
    except OSError:
        skipped.append(path)


def _keep_only(folder: str, names: set[str], mounts: MountPoints) -> None:
    for path in (f"{folder}/{name}" for name in set(os.listdir(folder + "/")) - names):
        if not mounts.need(path):
            _remove(path)
        elif path not in mounts.paths:
            _keep_only(path, set(), mounts)


def _remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        import shutil  # It is slow to import, and rarely needed.

        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


def _cut_short() -> RefusalError:
    return RefusalError("internal", "The saved changes to the system are cut short.")
