"""Writes files so that a failure leaves the old content whole."""

from __future__ import annotations

import errno
import os
import stat

from . import wire
from .errors import RefusalError, refusal_for
from .guest import Guest
from .link import Stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable

    Source = Callable[[], Awaitable[bytes]]


async def write_file(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    shown = request["path"]

    async def source() -> bytes:
        data = await stream.read()
        if stream.cancelled:
            raise RefusalError("conflict", f"The write of {shown!r} was cancelled.")
        return data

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


async def reserve(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    await guest.disk.reserve(request["size"], _place(guest, request["path"]), request["path"])
    return {}


def _place(guest: Guest, path: str) -> str:
    return os.path.normpath(guest.resolve(path))


async def replace(guest: Guest, path: str, source: Source, mode: int | None) -> int:
    old_mode = _prepare(path)
    temporary = os.path.join(os.path.dirname(path), f".writing-{os.urandom(6).hex()}")
    fd = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
    try:
        size = await _copy(source, fd, old_mode if mode is None else mode)
        _sync(guest, temporary)
        os.rename(temporary, path)
    except BaseException:
        os.unlink(temporary)
        raise
    finally:
        os.close(fd)
    _drop_bytecode(path)
    _sync(guest, os.path.dirname(path))
    return size


def _drop_bytecode(path: str) -> None:
    """Python takes a source of the same size and the same whole second for unchanged."""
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
    _prepare(path)
    fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NONBLOCK, 0o666)
    old_size = os.fstat(fd).st_size
    try:
        size = await _copy(source, fd, mode)
        _sync(guest, path, os.path.dirname(path))
        return size
    except BaseException:
        os.ftruncate(fd, old_size)
        raise
    finally:
        os.close(fd)


def _prepare(path: str) -> int | None:
    """Checks that the path can be written and makes its folder. Gives an existing file's mode."""
    if path.startswith("/proc/"):  # There, "self" would be the agent.
        raise PermissionError(errno.EACCES, "not the user's")
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return None
    if stat.S_ISDIR(mode):
        raise IsADirectoryError(errno.EISDIR, "a folder")
    if not stat.S_ISREG(mode):
        raise RefusalError("invalid_argument", f"{path!r} is not a regular file. Use exec for it.")
    if not os.access(path, os.W_OK):
        raise RefusalError("denied", f"{path!r} is read-only. Use chmod, or another path.")
    return stat.S_IMODE(mode)


async def _copy(source: Source, fd: int, mode: int | None) -> int:
    while data := memoryview(await source()):
        while data:
            data = data[os.write(fd, data) :]
    if mode is not None:
        os.fchmod(fd, mode)
    return os.fstat(fd).st_size


def _sync(guest: Guest, *paths: str) -> None:
    """A VM's cache goes with the machine, and a durable sandbox must outlast its host's."""
    for path in paths if guest.is_vm or guest.is_durable else ():
        try:
            fd = os.open(path, os.O_RDONLY)
        except PermissionError:  # Its mode is the caller's choice.
            os.sync()
            continue
        try:
            os.fsync(fd)
        finally:
            os.close(fd)
