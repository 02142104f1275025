"""Saves and restores /workspace and HOME as their differences from a layer, which is a full copy.

Where the differences would be wrong or not worth it, a request answers without its flag, and the
host makes a full copy.
"""

from __future__ import annotations

import stat

from . import change_stream, file_index, wire
from .errors import RefusalError
from .file_index import FileIndex
from .guest import Guest
from .link import Stream
from .loop import pause
from .open_files import open_for_writing
from .system_changes import MountPoints, list_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_MIN_LAYER_COST = 16 << 20  # Less is copied sooner than a machine starts.


async def index_files(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """Indexes the files as a layer, just before it is copied or just after it is unpacked."""
    guest.file_index = None
    folders = request["folders"]
    if not _can_compare(folders):
        return {}
    try:
        index = await file_index.build(request["layer"], folders, guest.privileges)
        if index.cost < _MIN_LAYER_COST:
            return {}
        await file_index.await_next_tick()
        written = await open_for_writing(guest.processes.pids(), guest.privileges)
    except OSError:
        return {}
    index.written = {inode for _, inode in written}
    guest.file_index = index
    if request.get("send"):
        await change_stream.send(stream, _in_pieces(index.to_bytes()))
    return {"indexed": True, "size": index.size, "has_hard_links": index.has_hard_links}


async def send_changes(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    index, uppers = _find_index(guest, request["layer"])
    if not index or not _can_compare(request["folders"]):
        return {}
    roots = {folder: uppers.get(folder, "") for folder in request["folders"]}
    try:
        changes = await file_index.find_changes(index, roots, guest.privileges, request["is_first"])
    except OSError:
        return {}
    # Every save sends all changes since the layer. Once those add up, a new layer is cheaper.
    index.spent += changes.cost
    is_cheaper = index.spent + changes.replaced_cost <= index.cost // 2
    # A copy holds the whole layer before it applies the changes.
    fits = index.size + changes.size <= request["room"]
    if changes.splits_hard_links or not is_cheaper or not fits:
        return {}
    unread: list[str] = []
    pieces = change_stream.encode(sorted(changes.paths), guest.privileges, unread, changes.sockets)
    await change_stream.send(stream, pieces)
    return {"complete": not unread}


async def receive_changes(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    source = change_stream.Input(stream.read)
    mounts = MountPoints().below(request["folders"])
    if skipped := await change_stream.apply(source, guest.privileges, mounts):
        raise RefusalError(
            "denied", f"{skipped[0]!a} could not be restored. Is a mount in the way?"
        )
    return {}


async def digest_files(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """A number that changes with the folders' content and with the system."""
    total = sum(file_index.key_of(*entry) for entry in guest.system.walk()) if guest.system else 0
    mounts = MountPoints().below(request["folders"])
    pending = list(request["folders"])
    while pending:
        for path, status in list_folder(pending.pop(), guest.privileges):
            total += file_index.key_of(path, status)
            if stat.S_ISDIR(status.st_mode) and path not in mounts.paths:
                pending.append(path)
        await pause()
    await file_index.await_next_tick()
    return {"digest": str(total)}


def _find_index(guest: Guest, layer: str) -> tuple[FileIndex | None, dict[str, str]]:
    """Also gives the folders' upper layers, if it is the layer that they are mounted on."""
    mounted = guest.mounted_layer
    is_mounted = mounted.get("id") == layer
    if guest.file_index and guest.file_index.layer == layer:
        return guest.file_index, mounted["uppers"] if is_mounted else {}
    if not is_mounted:
        return None, {}
    with open(mounted["index"], "rb") as file:
        guest.file_index = FileIndex.from_bytes(file.read())
    return guest.file_index, mounted["uppers"]


def _can_compare(folders: list[str]) -> bool:
    return not MountPoints().below(folders).paths and all(map(file_index.stamps_changes, folders))


def _in_pieces(data: bytes) -> Iterator[bytes]:
    size = change_stream.PIECE
    return (data[offset : offset + size] for offset in range(0, len(data), size))
