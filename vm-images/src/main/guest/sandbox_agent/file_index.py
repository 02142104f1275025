"""Remembers which files a layer holds, and finds what has changed since.

An entry is unchanged while its path, inode and ctime are. No program can set a ctime, so this also
sees an edit that keeps the size and restores the modification time.
"""

from __future__ import annotations

import marshal
import os
import stat
import time
import zlib

from .loop import pause
from .privileges import Privileges
from .system_changes import CLOCK_REALTIME_COARSE, MountPoints

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import AsyncIterator

    Entry = tuple[str, os.stat_result, int]
    """A path, its status and its key."""

_ENTRY_COST = 8192  # Creating an entry takes about as long as copying this many bytes.
# tmpfs does not update ctime on an mmap write, and a network file system has another clock.
_STAMPING_FILE_SYSTEMS = ("ext4", "xfs", "btrfs", "zfs", "f2fs", "overlay")
_MAX_TICK_MILLISECONDS = 50


class FileIndex:
    """Costs estimate the time that a copy takes, and are measured in bytes."""

    def __init__(self, layer: str, costs: dict[int, int], cost: int, size: int) -> None:
        self.layer = layer
        self.cost = cost
        self.size = size
        self.has_hard_links = False
        self.spent = 0
        """The cost of all changes that were sent so far."""
        self.written: set[int] = set()
        """Inodes that were open for writing, which always count as changed."""
        self.store(costs)

    def store(self, costs: dict[int, int]) -> None:
        """Stores costs by key, as bytes (a fifth of the size). Folders include their content."""
        self._costs = marshal.dumps(costs)

    def costs(self) -> dict[int, int]:
        costs: dict[int, int] = marshal.loads(self._costs)
        return costs

    def to_bytes(self) -> bytes:
        return marshal.dumps((self.layer, self.costs(), self.cost, self.size))

    @staticmethod
    def from_bytes(data: bytes) -> FileIndex:
        return FileIndex(*marshal.loads(data))


class Changes:
    def __init__(self, roots: list[str], cost: int) -> None:
        self.paths = set(roots)
        """The entries that changed, with every folder above them."""
        self.sockets: set[str] = set()
        self.size = 0
        self.replaced_cost = cost
        """Of what the layer holds in vain, because it has changed or is gone."""
        self._names_missing: dict[int, int] = {}

    @property
    def cost(self) -> int:
        return self.size + _ENTRY_COST * len(self.paths)

    @property
    def splits_hard_links(self) -> bool:
        return any(self._names_missing.values())

    def add(self, path: str, status: os.stat_result) -> None:
        if stat.S_ISSOCK(
            status.st_mode
        ):  # As tar does. A stale one would keep a server from binding.
            self.sockets.add(path)
            return
        if not stat.S_ISDIR(status.st_mode):
            self.size += status.st_size
        if _is_hard_link(status):
            missing = self._names_missing.get(status.st_ino, status.st_nlink)
            # A change stream links only regular files.
            self._names_missing[status.st_ino] = missing - stat.S_ISREG(status.st_mode)
        while path not in self.paths:
            self.paths.add(path)
            path = path.rpartition("/")[0]


def stamps_changes(folder: str) -> bool:
    has_fine_stamps = os.stat(folder).st_ctime_ns % 10**9 != 0
    return has_fine_stamps and MountPoints().type_at(folder) in _STAMPING_FILE_SYSTEMS


async def await_next_tick() -> None:
    """Waits for a clock tick, so that a later change cannot get an earlier change's ctime."""
    now = time.time_ns()
    for _ in range(_MAX_TICK_MILLISECONDS):
        if time.clock_gettime_ns(CLOCK_REALTIME_COARSE) > now:
            return
        await pause(0.001)


def key_of(path: str, status: os.stat_result) -> int:
    """Returns a key that is equal in every process, unlike Python's hash of a string."""
    name = zlib.crc32(path.encode("utf-8", "surrogateescape"))
    return hash((name, status.st_ino, status.st_ctime_ns))


async def walk(roots: list[str], privileges: Privileges) -> AsyncIterator[tuple[str, list[Entry]]]:
    """Each folder with its entries, before the folders in it."""
    pending = list(roots)
    while pending:
        folder = pending.pop()
        entries = _list(folder, privileges)
        pending += [path for path, status, _ in entries if stat.S_ISDIR(status.st_mode)]
        yield folder, entries
        await pause()


async def build(layer: str, roots: list[str], privileges: Privileges) -> FileIndex:
    costs: dict[int, int] = {}
    content_costs: dict[str, int] = {}
    folder_keys: dict[str, int] = {}
    has_hard_links = False
    async for folder, entries in walk(roots, privileges):
        content_costs[folder] = 0
        for path, status, key in entries:
            costs[key] = _cost_of(status)
            content_costs[folder] += costs[key]
            if stat.S_ISDIR(status.st_mode):
                folder_keys[path] = key
            elif status.st_nlink > 1:
                has_hard_links = True
    for folder, key in reversed(folder_keys.items()):
        costs[key] += content_costs[folder]
        content_costs[folder.rpartition("/")[0]] += content_costs[folder]
    cost = sum(content_costs[root] for root in roots)
    index = FileIndex(layer, costs, cost, cost - _ENTRY_COST * len(costs))
    index.has_hard_links = has_hard_links
    return index


async def find_changes(
    index: FileIndex, roots: dict[str, str], privileges: Privileges, is_first: bool
) -> Changes:
    """Each root maps to its upper layer if the indexed layer is mounted below it, or else to "".

    The first search follows the copying of the layer. A folder that changed meanwhile may have been
    somewhere else when its turn came, so its content is dropped from the index.
    """
    costs = index.costs()
    changes = Changes(list(roots), index.cost)
    pending = [(root, upper, True) for root, upper in roots.items()]
    while pending:
        folder, upper, is_trusted = pending.pop()
        copied_up = _names_in(upper, privileges) if upper else ()
        for path, status, key in _list(folder, privileges):
            is_same = is_trusted and key in costs and status.st_ino not in index.written
            if stat.S_ISDIR(status.st_mode):
                name = path.rpartition("/")[2]
                if is_same and upper and name not in copied_up:
                    changes.replaced_cost -= costs[key]
                    continue
                pending.append((path, upper and f"{upper}/{name}", is_same or not is_first))
            if is_same:
                changes.replaced_cost -= _cost_of(status)
            else:
                changes.add(path, status)
                costs.pop(key, None)
        await pause()
    if is_first:
        index.store(costs)
    return changes


def _list(folder: str, privileges: Privileges) -> list[Entry]:
    """Only what vanishes meanwhile is left out. Any other failure is raised."""
    entries = []
    with privileges.raised():
        try:
            fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        except FileNotFoundError:
            return []
        try:
            for name in os.listdir(fd):
                try:
                    path, status = f"{folder}/{name}", os.lstat(name, dir_fd=fd)
                except FileNotFoundError:
                    continue
                entries.append((path, status, key_of(path, status)))
        finally:
            os.close(fd)
    return entries


def _names_in(folder: str, privileges: Privileges) -> set[str]:
    try:
        with privileges.raised():
            return set(os.listdir(folder))
    except FileNotFoundError:
        return set()


def _cost_of(status: os.stat_result) -> int:
    return status.st_blocks * 512 + _ENTRY_COST


def _is_hard_link(status: os.stat_result) -> bool:
    return status.st_nlink > 1 and not stat.S_ISDIR(status.st_mode)
