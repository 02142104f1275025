"""Finds the files that can change without a new ctime.

The kernel stamps a file when a write begins, and when a mapped page is first written to. A write
that is under way, or a later one to the same page, leaves the stamp as it is.
"""

from __future__ import annotations

import os
import stat

from .loop import pause
from .privileges import Privileges

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


async def open_for_writing(pids: list[int], privileges: Privileges) -> set[tuple[str, int]]:
    """Paths and inodes. Raises PermissionError if a process cannot be inspected."""
    found: set[tuple[str, int]] = set()
    for pid in pids:
        try:
            with privileges.as_owner_of(pid):
                if not _is_zombie(pid):
                    found.update(_descriptors(pid), _mappings(pid))
        except (FileNotFoundError, ProcessLookupError):
            continue
        await pause()
    return found


def _is_zombie(pid: int) -> bool:
    with open(f"/proc/{pid}/status", "rb") as file:
        status = file.read()
    return b"\nState:\tZ" in status and b"\nThreads:\t1\n" in status


def _descriptors(pid: int) -> Iterator[tuple[str, int]]:
    for fd in os.listdir(f"/proc/{pid}/fd"):
        link = f"/proc/{pid}/fd/{fd}"
        try:
            is_writable, status = os.lstat(link).st_mode & stat.S_IWUSR, os.stat(link)
            if is_writable and stat.S_ISREG(status.st_mode) and status.st_nlink:
                yield os.readlink(link), status.st_ino
        except FileNotFoundError:
            continue


def _mappings(pid: int) -> Iterator[tuple[str, int]]:
    with open(f"/proc/{pid}/maps", "rb") as file:
        rows = [os.fsdecode(row).rstrip("\n").split(None, 5) for row in file if b"s " in row]
    for _, access, _, _, inode, *names in rows:
        if access[1::2] == "ws" and names and names[0].startswith("/"):
            try:
                # On an overlay, older kernels list the inode of the upper layer instead.
                yield names[0], os.lstat(names[0]).st_ino
            except OSError:  # That name is deleted, but the file may have another.
                yield names[0], int(inode)
