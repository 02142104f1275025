"""Knows when the sandbox's disk is full, and holds it near its limit where nothing else does."""

from __future__ import annotations

import os
import time

from .errors import DISK_FULL, RefusalError
from .loop import Loop, pause, until
from .processes import Processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .wire import Json

_BUSY_INTERVAL = 0.1
_IDLE_INTERVAL = 2.0
_MAX_SUM_LIFETIME = 30.0
_LIFETIME_PER_COST = 100
_RUNAWAY_BYTES = 16 << 20
_NEARLY_NOTHING = 1 << 20


class Disk:
    """A file system of the sandbox's own, whose size is the limit."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self.calls_running = 0
        self.full = False
        self.unnamed_files: dict[int, str] = {}
        """The folders of uploads in progress, by descriptor. No listing shows these files."""

    async def refresh(self, incoming: int = 0) -> None:
        self.full = self._free() < _NEARLY_NOTHING

    async def reserve(self, size: int, path: str, shown: str) -> None:
        while not os.path.exists(path):
            path = os.path.dirname(path)
        if size > _free(path) and not os.statvfs(path).f_flag & os.ST_RDONLY:
            raise RefusalError("quota_exceeded", f"{shown!r} was not written: {DISK_FULL}")

    def _free(self) -> int:
        return _free(self._folder)


class DiskWatch(Disk):
    """Soft limits on areas of a larger file system: the sandbox's own folders, and each volume.

    Adding up every file is slow, so it happens only when the file system has lost enough free
    space for a limit to have been reached, or when the last sum is old for what it cost.
    """

    def __init__(self, loop: Loop, processes: Processes, config: Json) -> None:
        self._areas: list[Json] = config["areas"]
        super().__init__(self._areas[0]["folders"][0])
        self._processes = processes
        self._mounts: list[str] = config["mounts"]
        self._rooms: list[int] = [area["limit"] for area in self._areas]
        self._margin = min(self._rooms) // 10
        self._is_known: bool = config["empty"]
        self._room_when_filled: int | None = None
        self._summing = False
        self._sum_expires = time.monotonic()
        self._free_at_sum = self._free()
        loop.start(self._watch())

    async def refresh(self, incoming: int = 0) -> None:
        """Brings `full` up to date, cheaply while the limit is out of reach."""
        await until(lambda: not self._summing)
        least_room = min(self._rooms) - max(0, self._free_at_sum - self._free())
        if self.full or not self._is_known or least_room - incoming <= self._margin:
            await self._sum()

    async def reserve(self, size: int, path: str, shown: str) -> None:
        await self.refresh(size)
        if size > self._rooms[self._area_of(path)]:
            raise RefusalError("quota_exceeded", f"{shown!r} was not written: {DISK_FULL}")

    def _area_of(self, path: str) -> int:
        """The index of the innermost volume that holds the path, or 0 for none."""
        return max(
            index
            for index, area in enumerate(self._areas)
            if index == 0 or f"{path}/".startswith(area["folders"][0] + "/")
        )

    def _unnamed(self, area: Json) -> int:
        return sum(
            os.fstat(fd).st_blocks * 512
            for fd, folder in self.unnamed_files.items()
            if self._areas[self._area_of(folder)] is area
        )

    async def _watch(self) -> None:
        await until(lambda: self.calls_running)  # A pooled sandbox never wakes.
        while True:
            if self.calls_running:
                await pause(_BUSY_INTERVAL)
            else:
                await until(lambda: self.calls_running, _IDLE_INTERVAL)
            old = time.monotonic() > self._sum_expires
            if old and not self._summing and self._free() != self._free_at_sum:
                await self._sum()  # A neighbour that frees space hides what is written here.
            elif not self.full or self._free() < self._free_at_sum:
                await self.refresh()

    async def _sum(self) -> None:
        self._summing = True
        try:
            free, began = self._free(), time.process_time()
            deleted = await _deleted_files(self._processes.pids())
            self._rooms = [
                area["limit"]
                - self._unnamed(area)
                - sum(size for path, size in deleted if _is_in(path, area["folders"], self._mounts))
                - await _size_of(area["folders"], self._mounts)
                for area in self._areas
            ]
            self._is_known = True
            lifetime = min(_LIFETIME_PER_COST * (time.process_time() - began), _MAX_SUM_LIFETIME)
            self._free_at_sum, self._sum_expires = free, time.monotonic() + lifetime
        finally:
            self._summing = False
        room = sum(min(0, room) for room in self._rooms)
        if self.full != (min(self._rooms) <= 0):
            self.full = not self.full
            self._room_when_filled = None
            self._processes.allow_writing(not self.full)
        elif self.full and self._room_when_filled is None:
            self._room_when_filled = room  # Writes have been failing since the sum before.
        elif self._room_when_filled is not None and room < self._room_when_filled - _RUNAWAY_BYTES:
            self._room_when_filled = None
            await self._processes.kill(None)  # Something lifted its own limit.


def _free(path: str) -> int:
    status = os.statvfs(path)
    return status.f_bavail * status.f_frsize


def _is_in(path: str, folders: list[str], mounts: list[str]) -> bool:
    """Whether the innermost folder or mount that holds the path is one of the folders."""
    holders = [top for top in folders + mounts if path.startswith(top.rstrip("/") + "/")]
    return max(holders, key=len, default=None) in folders


async def _deleted_files(pids: list[int]) -> list[tuple[str, int]]:
    """The former paths and the sizes of files that are open but deleted. No listing shows them."""
    found: dict[tuple[int, int], tuple[str, int]] = {}
    count = 0
    for pid in pids:
        try:
            links = [f"/proc/{pid}/fd/{fd}" for fd in os.listdir(f"/proc/{pid}/fd")]
        except OSError:
            continue
        for link in links:
            count += 1
            if count % 500 == 0:
                await pause()
            try:
                path, status = os.readlink(link), os.stat(link)
            except OSError:
                continue
            if status.st_nlink == 0 and not path.startswith("/memfd:"):
                found[status.st_dev, status.st_ino] = path, status.st_blocks * 512
    return list(found.values())


async def _size_of(folders: list[str], mounts: list[str]) -> int:
    total = count = 0
    linked: set[int] = set()
    pending = list(folders)
    while pending:
        try:
            entries = list(os.scandir(pending.pop()))
        except OSError:
            continue
        for entry in entries:
            try:
                status = entry.stat(follow_symlinks=False)
            except OSError:
                continue
            if entry.is_dir(follow_symlinks=False):
                pending += [entry.path] * (entry.path not in mounts)
            elif status.st_ino in linked:
                continue
            elif status.st_nlink > 1:
                linked.add(status.st_ino)
            total += status.st_blocks * 512
            count += 1
            if count % 500 == 0:
                await pause()
    return total
