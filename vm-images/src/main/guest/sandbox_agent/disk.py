"""Detects a full disk, and enforces the disk limit where the runtime does not."""

from __future__ import annotations

import os
import stat
import time

from .errors import DISK_FULL, RefusalError
from .loop import Loop, pause, until
from .privileges import Privileges
from .processes import Processes
from .system_changes import SystemChanges, list_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .wire import Json

_BUSY_INTERVAL = 0.1
_IDLE_INTERVAL = 1.0
_MIN_INTERVAL = 0.02
_MAX_WRITE_RATE = 2 << 30  # Bytes a second, into the page cache.
_MAX_SUM_LIFETIME = 30.0
_LIFETIME_PER_COST = 100
_RUNAWAY_BYTES = 16 << 20
_NEARLY_NOTHING = 1 << 20
_MOUNTED_FILES = ("/etc/hostname", "/etc/hosts", "/etc/resolv.conf")


class Disk:
    """A file system of the sandbox's own, whose size is the limit."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self.calls_running = 0
        self.has_had_job = False
        self.full = False
        self.unnamed_files: dict[int, str] = {}
        """The folders of uploads in progress, by descriptor. No listing shows these files."""

    async def refresh(self, incoming: int = 0) -> None:
        self.full = self._free() < _NEARLY_NOTHING

    async def measure_if_old(self) -> None:
        """A disk of the sandbox's own needs no measuring."""

    async def used(self) -> int:
        status = os.statvfs(self._folder)
        return (status.f_blocks - status.f_bfree) * status.f_frsize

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

    def __init__(
        self,
        loop: Loop,
        processes: Processes,
        privileges: Privileges,
        system: SystemChanges | None,
        config: Json,
    ) -> None:
        self._areas: list[Json] = config["areas"]
        super().__init__(self._areas[0]["folders"][0])
        self._processes = processes
        self._privileges = privileges
        self._system = system
        self._mounts: list[str] = config["mounts"]
        self._rooms: list[int] = [area["limit"] for area in self._areas]
        self._margin = min(self._rooms) // 10
        self._is_known: bool = config["empty"]
        self._rooms[0] -= config.get("inherited", 0)
        self._room_when_filled: int | None = None
        self._summing = False
        # A shared layer comes with its size, so a short-lived copy need not walk it.
        self._sum_expires = time.monotonic() + _IDLE_INTERVAL * ("inherited" in config)
        self._free_at_sum = self._free()
        loop.start(self._watch())

    async def refresh(self, incoming: int = 0) -> None:
        """Brings `full` up to date, cheaply while the limit is out of reach."""
        await until(lambda: not self._summing)
        if self.full or not self._is_known or self._least_room() - incoming <= self._margin:
            await self._sum()

    async def measure_if_old(self) -> None:
        """Remeasures a stale sum: space that another sandbox frees hides writes from `refresh`."""
        is_old = time.monotonic() > self._sum_expires
        if is_old and not self._summing and self._free() != self._free_at_sum:
            await self._sum()

    async def used(self) -> int:
        await self.refresh()
        await self.measure_if_old()
        return int(self._areas[0]["limit"] - self._rooms[0])

    async def reserve(self, size: int, path: str, shown: str) -> None:
        await self.refresh(size)
        if size > self._rooms[self._area_of(path)]:
            raise RefusalError("quota_exceeded", f"{shown!r} was not written: {DISK_FULL}")

    def _least_room(self) -> int:
        return min(self._rooms) - max(0, self._free_at_sum - self._free())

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

    def _area_holding(self, path: str) -> Json | None:
        """Finds the area by the innermost folder or mount. System files count in the first."""
        owners: dict[str, Json | None] = {"/": self._areas[0] if self._system else None}
        owners.update(dict.fromkeys([*self._mounts, "/dev"]))
        owners.update({folder: area for area in self._areas for folder in area["folders"]})
        above = [top for top in owners if path.startswith(top.rstrip("/") + "/")]
        return owners[max(above, key=len, default="/")]

    def _entries_of(self, area: Json) -> Iterator[os.stat_result]:
        if self._system and area is self._areas[0]:
            yield from (status for _, status in self._system.walk())
            # A container's engine mounts these from its host, where root can make them grow.
            etc = list_folder("/etc", self._privileges)
            yield from (status for path, status in etc if path in _MOUNTED_FILES)
        pending = list(area["folders"])
        while pending:
            for path, status in list_folder(pending.pop().rstrip("/"), self._privileges):
                yield status
                if stat.S_ISDIR(status.st_mode) and path not in self._mounts:
                    pending.append(path)

    async def _watch(self) -> None:
        # Waits for the first call or job, so that a pooled sandbox stays idle.
        await until(lambda: self.calls_running or self.has_had_job)
        while True:
            # A background job can fill a small disk well within the usual interval.
            time_to_fill = max(_MIN_INTERVAL, self._least_room() / _MAX_WRITE_RATE)
            interval = _IDLE_INTERVAL if self.full else min(_IDLE_INTERVAL, time_to_fill)
            if self.calls_running:
                await pause(min(interval, _BUSY_INTERVAL))
            else:
                await until(lambda: self.calls_running, interval)
            await self.measure_if_old()
            if not self.full or self._free() < self._free_at_sum:
                await self.refresh()

    async def _sum(self) -> None:
        self._summing = True
        try:
            free, began = self._free(), time.process_time()
            deleted = await _deleted_files(self._processes.pids(), self._privileges)
            self._rooms = [
                area["limit"]
                - self._unnamed(area)
                - sum(size for path, size in deleted if self._area_holding(path) is area)
                - await _size_of(self._entries_of(area))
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


async def _deleted_files(pids: list[int], privileges: Privileges) -> list[tuple[str, int]]:
    """The former paths and the sizes of files that are open but deleted. No listing shows them."""
    found: dict[tuple[int, int], tuple[str, int]] = {}
    for pid in pids:
        try:
            with privileges.as_owner_of(pid):
                found.update(_deleted_files_of(pid))
        except OSError:
            continue
        await pause()
    return list(found.values())


def _deleted_files_of(pid: int) -> Iterator[tuple[tuple[int, int], tuple[str, int]]]:
    for fd in os.listdir(f"/proc/{pid}/fd"):
        try:
            path, status = os.readlink(f"/proc/{pid}/fd/{fd}"), os.stat(f"/proc/{pid}/fd/{fd}")
        except OSError:
            continue
        if status.st_nlink == 0 and not path.startswith("/memfd:"):
            yield (status.st_dev, status.st_ino), (path, status.st_blocks * 512)


async def _size_of(entries: Iterator[os.stat_result]) -> int:
    total = 0
    linked: set[int] = set()
    for count, status in enumerate(entries, 1):
        if status.st_ino not in linked:
            total += status.st_blocks * 512
        if status.st_nlink > 1 and not stat.S_ISDIR(status.st_mode):
            linked.add(status.st_ino)
        if count % 500 == 0:
            await pause()
    return total
