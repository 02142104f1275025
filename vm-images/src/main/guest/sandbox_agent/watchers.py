"""Reports the changes in a folder. The host asks for them. See inotify(7)."""

from __future__ import annotations

import ctypes
import os
import struct

from . import wire
from .errors import RefusalError
from .file_operations import Describer, acting
from .guest import Guest
from .link import Stream
from .loop import until

_MAX_WATCHERS = 32
_MAX_WAITING = 20_000
_MAX_PER_ANSWER = 200
_HEADER = struct.Struct("iIII")
_TYPES = {
    2: "write",
    4: "attributes",
    0x40: "rename",
    0x80: "create",
    0x100: "create",
    0x200: "remove",
}
_OVERFLOW, _IGNORED, _IS_FOLDER = 0x4000, 0x8000, 0x40000000
_ONLY_FOLDER, _NOT_UNLINKED = 0x1000000, 0x4000000

_libc = ctypes.CDLL(None, use_errno=True)
_watchers: dict[str, _Watcher] = {}


class _Watcher:
    def __init__(self, guest: Guest, request: wire.Json) -> None:
        self._guest = guest
        self.request = request
        self.root = os.path.normpath(guest.resolve(request["path"]))
        self.waiting: list[tuple[str, str]] = []
        self.has_overflowed = False
        self._folders: dict[int, str] = {}
        self._fd = _checked(_libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))

    async def start(self) -> wire.Json:
        self._watch("", reports=False)
        self._guest.loop.on_readable(self._fd, self._on_readable)
        return {}

    async def read(self) -> wire.Json:
        while not self.has_overflowed and (data := self._next_events()):
            offset = 0
            while offset < len(data):
                watch, mask, _, size = _HEADER.unpack_from(data, offset)
                offset += _HEADER.size + size
                self._add(watch, mask, os.fsdecode(data[offset - size : offset].rstrip(b"\0")))
        return {}

    def close(self) -> None:
        self._guest.loop.on_readable(self._fd, None)
        os.close(self._fd)

    def _on_readable(self) -> None:
        async def read() -> None:
            await acting(self._guest, self.request, self.read())

        self._guest.loop.start(read())
        if self.has_overflowed:
            self._guest.loop.on_readable(self._fd, None)

    def _next_events(self) -> bytes:
        try:
            return os.read(self._fd, wire.CHUNK)
        except BlockingIOError:
            return b""

    def _add(self, watch: int, mask: int, name: str) -> None:
        self.has_overflowed |= bool(mask & _OVERFLOW) or len(self.waiting) > _MAX_WAITING
        if mask & _IGNORED:
            self._folders.pop(watch, None)
        kind = _TYPES.get(mask & ~_IS_FOLDER)
        if not kind or not name or watch not in self._folders or name.startswith(".writing-"):
            return
        path = os.path.join(self._folders[watch], name)
        self.waiting.append((kind, path))
        if kind == "create" and mask & _IS_FOLDER and self.request.get("recursive"):
            try:
                self._watch(path, reports=True)
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                return
            except OSError:
                self.has_overflowed = True

    def _watch(self, top: str, reports: bool) -> None:
        """A new folder may have been filled before its watch began, so its content is reported."""
        pending = [top]
        while pending:
            folder = pending.pop()
            path = os.path.join(self.root, folder)
            mask = sum(_TYPES) | _ONLY_FOLDER | _NOT_UNLINKED
            watch = _checked(_libc.inotify_add_watch(self._fd, os.fsencode(path), mask))
            self._folders[watch] = folder
            for entry in list(os.scandir(path)) if self.request.get("recursive") else []:
                if reports:
                    self.waiting.append(("create", os.path.join(folder, entry.name)))
                if entry.is_dir(follow_symlinks=False):
                    pending.append(os.path.join(folder, entry.name))


async def start_watcher(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    if len(_watchers) >= _MAX_WATCHERS:
        message = f"A sandbox has {_MAX_WATCHERS} watchers at most. Stop one."
        raise RefusalError("quota_exceeded", message)
    watcher = _Watcher(guest, request)
    try:
        await acting(guest, request, watcher.start())
    except RefusalError:
        watcher.close()
        raise
    name = "w" + os.urandom(8).hex()
    _watchers[name] = watcher
    return {"watcher": name}


async def read_watcher(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    name = request["watcher"]
    watcher = _find(name)

    async def take() -> wire.Json:
        await watcher.read()
        await until(
            lambda: watcher.waiting or stream.cancelled or name not in _watchers, request["timeout"]
        )
        if watcher.has_overflowed and not watcher.waiting:
            message = "The watcher has missed changes, because they came too fast. Start another."
            raise RefusalError("too_large", message)
        if stream.cancelled:
            return {}
        taken = watcher.waiting[:_MAX_PER_ANSWER]
        del watcher.waiting[:_MAX_PER_ANSWER]
        describer = Describer(guest)
        events = [_describe(describer, watcher.root, *event) for event in taken]
        return {"events": events, "has_more": bool(watcher.waiting)}

    return await acting(guest, watcher.request, take())


async def stop_watcher(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    _find(request["watcher"]).close()
    del _watchers[request["watcher"]]
    return {}


def _find(name: str) -> _Watcher:
    if name not in _watchers:
        raise RefusalError("not_found", "There is no such watcher. A restart ends them all.")
    return _watchers[name]


def _describe(describer: Describer, root: str, kind: str, path: str) -> wire.Json:
    event: wire.Json = {"type": kind, "path": os.fsencode(path).decode(errors="replace")}
    try:
        if kind not in ("remove", "rename"):
            event["file"] = describer.describe(os.path.join(root, path))
    except OSError:
        pass  # It has gone since.
    return event


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
