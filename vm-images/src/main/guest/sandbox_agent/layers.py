"""Finds what a build changed in the root, and sends that to the host's LayerWriter."""

from __future__ import annotations

import os
import stat

from . import wire
from .errors import RefusalError
from .guest import Guest
from .link import Stream
from .loop import pause, until

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .guest import Facts, Inventory

_PIECE = wire.WINDOW // 4
_KINDS = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


async def begin_layer(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    guest.inventory = await _take_inventory(set(request["left_out"]))
    return {}


async def send_layer(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    now = await _take_inventory(set(request["left_out"]))
    for path, facts in _changes(guest.inventory, now, ""):
        if stream.cancelled:
            break
        try:
            await _send_entry(stream, path, facts)
        except (OSError, UnicodeError) as error:
            message = f"{path!a} cannot be put in the image: {error}"
            raise RefusalError("invalid_argument", message) from None
    return {}


async def _take_inventory(left_out: set[str]) -> Inventory:
    inventory: Inventory = {}
    pending = [""]
    while pending:
        folder = pending.pop()
        entries = inventory[folder] = {}
        for entry in os.scandir(folder + "/"):
            if entry.path not in left_out:
                found = entry.stat(follow_symlinks=False)
                mode = found.st_mode
                if stat.S_IFMT(mode) in _KINDS:
                    entries[entry.name] = mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns
                if stat.S_ISDIR(mode):
                    pending.append(entry.path)
        if len(inventory) % 100 == 0:
            await pause()
    return inventory


def _changes(before: Inventory, now: Inventory, folder: str) -> list[tuple[str, Facts | None]]:
    """Depth first and sorted, with each folder that leads to a change. None marks a removal."""
    old, new = before.get(folder, {}), now[folder]
    changes: list[tuple[str, Facts | None]] = []
    for name in sorted(old.keys() | new.keys()):
        path = f"{folder}/{name}"
        inner = _changes(before, now, path) if path in now else []
        if inner or old.get(name) != new.get(name):
            changes += [(path, new.get(name)), *inner]
    return changes


async def _send_entry(stream: Stream, path: str, facts: Facts | None) -> None:
    path.encode()
    if facts is None:
        await _send(stream, wire.encode({"kind": "removed", "path": path}) + b"\n")
        return
    mode, size, written, _ = facts
    kind = _KINDS[stat.S_IFMT(mode)]
    header = {"kind": kind, "path": path, "mode": mode, "size": size, "time": written // 10**9}
    status = os.lstat(path)
    header.update(uid=status.st_uid, gid=status.st_gid)
    if kind == "link":
        header["target"] = os.readlink(path).encode().decode()
    await _send(stream, wire.encode(header) + b"\n")
    if kind == "file":
        with open(path, "rb", buffering=0) as file:
            while size and not stream.cancelled:
                if not (data := file.read(min(size, _PIECE))):
                    raise OSError("a process that a step left running is changing it")
                size -= len(data)
                await _send(stream, data)


async def _send(stream: Stream, data: bytes) -> None:
    stream.send(wire.DATA, data)
    await until(lambda: not stream.congested)
