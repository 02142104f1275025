"""Writes files so that a failure leaves the old content intact, and no temporary file."""

from __future__ import annotations

import errno
import os
import stat

from . import wire
from .errors import RefusalError, refusal_for
from .guest import Guest
from .link import Stream
from .temporaries import TemporaryFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable

    Source = Callable[[], Awaitable[bytes]]

_COPY_BYTES = 1 << 20


async def write_file(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    shown = request["path"]
    source = source_of(stream, shown)

    await guest.disk.reserve(request.get("size", 0), _place(guest, shown), shown)
    try:
        if shown.endswith("/"):
            raise IsADirectoryError(errno.EISDIR, "a folder")
        path = os.path.realpath(guest.resolve(shown))  # A link stays a link.
        write = _append if request.get("append") else replace
        size = await write(guest, path, source, request.get("mode"))
        return {"path": path, "size": size}
    except OSError as error:
        raise refusal_for(error, repr(shown)) from None


def source_of(stream: Stream, shown: str) -> Source:
    async def source() -> bytes:
        data = await stream.read()
        if stream.cancelled:
            raise RefusalError("conflict", f"The write of {shown!r} was cancelled.")
        return data

    return source


async def reserve(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    await guest.disk.reserve(request["size"], _place(guest, request["path"]), request["path"])
    return {}


def _place(guest: Guest, path: str) -> str:
    return os.path.normpath(guest.resolve(path))


async def replace(guest: Guest, path: str, source: Source, mode: int | None) -> int:
    require_writable(guest, path)
    old_mode = _check(path)
    file = await _receive(guest, _existing_folder(path), source)
    try:
        size = _finish(guest, file.fd, old_mode if mode is None else mode)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        file.replace(path)
    finally:
        file.close()
    _drop_bytecode(path)
    _sync(guest, os.path.dirname(path))
    return size


def _drop_bytecode(path: str) -> None:
    """Drops cached bytecode: Python reuses it if the source's size and mtime second match."""
    folder, name = os.path.split(path)
    if not name.endswith(".py"):
        return
    cache = os.path.join(folder, "__pycache__")
    try:
        for compiled in os.listdir(cache):
            if compiled.startswith(name.removesuffix("py")) and compiled.endswith(".pyc"):
                os.unlink(os.path.join(cache, compiled))
    except OSError:
        pass  # There is no cache, or it is not the user's to change.


async def _append(guest: Guest, path: str, source: Source, mode: int | None) -> int:
    """Touches the file only once all of the data has arrived."""
    require_writable(guest, path)
    folder = _existing_folder(path)
    if _check(path) is not None and not os.access(folder, os.W_OK):
        folder = guest.home
    file = await _receive(guest, folder, source)
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if _check(path) is None and file.create(path):
            size = _finish(guest, file.fd, mode)
        else:
            size = _copy_to_end(guest, file.fd, path, mode)
    finally:
        file.close()
    _sync(guest, os.path.dirname(path))
    return size


def _copy_to_end(guest: Guest, source: int, path: str, mode: int | None) -> int:
    fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NONBLOCK, 0o666)
    old_size = os.fstat(fd).st_size
    try:
        os.lseek(source, 0, os.SEEK_SET)
        while data := os.read(source, _COPY_BYTES):
            _write_all(fd, data)
        return _finish(guest, fd, mode)
    except BaseException:
        os.ftruncate(fd, old_size)
        raise
    finally:
        os.close(fd)


def require_writable(guest: Guest, path: str) -> None:
    if guest.processes.write_limit:
        guest.processes.write_limit.require_writable(path)


def _existing_folder(path: str) -> str:
    folder = os.path.dirname(path)
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    return folder


def _check(path: str) -> int | None:
    """Checks that the path can be written. Returns an existing file's mode."""
    if path.startswith("/proc/"):  # There, "self" would be the agent.
        raise PermissionError(errno.EACCES, "not the user's")
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(mode):
        raise IsADirectoryError(errno.EISDIR, "a folder")
    if not stat.S_ISREG(mode):
        raise RefusalError("invalid_argument", f"{path!r} is not a regular file. Use exec for it.")
    if not os.access(path, os.W_OK):
        if os.stat(path).st_uid != os.getuid():
            is_mount = os.statvfs(path).f_flag & os.ST_RDONLY
            raise OSError(errno.EROFS if is_mount else errno.EACCES, "another user's")
        raise RefusalError("denied", f"{path!r} is read-only. Use chmod, or another path.")
    return stat.S_IMODE(mode)


async def _receive(guest: Guest, folder: str, source: Source) -> TemporaryFile:
    file = TemporaryFile(folder)
    if not file.has_name:
        guest.disk.unnamed_files[file.fd] = folder
    try:
        while data := await source():
            _write_all(file.fd, data)
    except BaseException:
        file.close()
        raise
    finally:
        guest.disk.unnamed_files.pop(file.fd, None)
    return file


def _write_all(fd: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(fd, rest) :]


def _finish(guest: Guest, fd: int, mode: int | None) -> int:
    if mode is not None:
        os.fchmod(fd, mode)
    if _must_sync(guest):
        os.fsync(fd)
    return os.fstat(fd).st_size


def _must_sync(guest: Guest) -> bool:
    """A VM's cache is lost with the VM, and a durable sandbox must survive a crash of its host."""
    return guest.is_vm or guest.is_durable


def _sync(guest: Guest, folder: str) -> None:
    if not _must_sync(guest):
        return
    try:
        fd = os.open(folder, os.O_RDONLY)
    except PermissionError:  # A folder may be writable and not readable.
        os.sync()
        return
    try:
        os.fsync(fd)
    finally:
        os.close(fd)
