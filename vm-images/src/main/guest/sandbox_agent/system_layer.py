"""Carries a sandbox's changes to its system into a copy, a checkpoint or its next Pod.

They travel as a change stream, after a line that names the image. An unchanged system gives
neither.
"""

from __future__ import annotations

import os

from . import change_stream, code, file_index, wire
from .guest import Guest
from .link import Stream
from .loop import pause
from .open_files import open_for_writing
from .system_changes import MountPoints

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable, Iterator

_MAX_REPORTED = 10


async def send_system(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """Sends nothing if the system still has the version that the host says it holds."""
    version = await _version(guest)
    unread: list[str] = []
    if not version or version != request.get("version"):
        await change_stream.send(stream, _pieces(guest, unread))
    return {"skipped": unread[:_MAX_REPORTED], "version": "" if unread else version}


async def receive_system(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    return await _apply(guest, stream.read, request)


async def store_system(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """In a Pod, whose own layer ends with it: writes the stream to a file on the disk."""
    partial = request["path"] + ".partial"
    with guest.privileges.raised():
        change_stream.remove(partial)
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
        return os.read(fd, change_stream.PIECE)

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
            change_stream.keep_only(folder, set(), mounts)
    return {}


async def _version(guest: Guest) -> str:
    """Returns a version that any later change alters, or "" if that cannot be guaranteed."""
    keys = [file_index.key_of(*entry) for entry in guest.system.walk()] if guest.system else []
    if not keys or not file_index.stamps_changes("/"):
        return ""
    await file_index.await_next_tick()
    try:
        written = await open_for_writing(guest.processes.pids(), guest.privileges)
    except PermissionError:
        return ""
    mounts = MountPoints()
    return str(sum(keys)) if all(mounts.cover(path) for path, _ in written) else ""


def _pieces(guest: Guest, unread: list[str]) -> Iterator[bytes]:
    if not guest.system:
        return
    paths = (path for path, _ in guest.system.walk())
    for index, piece in enumerate(change_stream.encode(paths, guest.privileges, unread)):
        if index == 0:
            yield change_stream.line({"image": guest.system.image})
        yield piece


async def _apply(
    guest: Guest, read: Callable[[], Awaitable[bytes]], request: wire.Json
) -> wire.Json:
    source = change_stream.Input(read)
    if not (first := await source.entry()):
        return {}
    if not request.get("any_image") and (not guest.system or guest.system.image != first["image"]):
        return {"other_image": True}
    skipped = await change_stream.apply(source, guest.privileges, MountPoints())
    if "python" in guest.interpreters:
        await code.restart(guest, "python")  # Its own files may have changed.
    return {"skipped": [path or "/" for path in skipped[:_MAX_REPORTED]]}
