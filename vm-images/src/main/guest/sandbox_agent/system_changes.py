"""Finds what a sandbox has changed in its image's files.

Where the runtime shows the overlay's upper layer, that layer is the answer. Elsewhere an entry has
changed if its ctime is later than the machine's creation.
"""

from __future__ import annotations

import os
import stat
import time

from .privileges import Privileges

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .wire import Json

CLOCK_REALTIME_COARSE = 5  # The clock that stamps files.


class SystemChanges:
    def __init__(self, privileges: Privileges, config: Json) -> None:
        self._privileges = privileges
        self._upper: str = config.get("upper", "")
        self._since: int = config.get("since") or time.clock_gettime_ns(CLOCK_REALTIME_COARSE)
        self.image: str = config["image"]

    @staticmethod
    def find(privileges: Privileges, config: Json | None) -> SystemChanges | None:
        """None where the system is read-only, as in a VM whose kernel has no overlay."""
        if config is None or not os.path.isdir(config.get("upper", "/")):
            return None
        return SystemChanges(privileges, config)

    def walk(self) -> Iterator[tuple[str, os.stat_result]]:
        """Each folder comes before its content. The root's path is empty."""
        mounts = MountPoints()
        pending = [("", os.stat(self._upper + "/"))]
        while pending:
            folder, status = pending.pop()
            entries = list_folder(folder, self._privileges, self._upper)
            if self._is_changed_folder(folder, status, entries, mounts):
                yield folder, status
            for path, found in entries:
                if path in mounts.paths:
                    continue
                is_new = bool(self._upper) or found.st_ctime_ns >= self._since
                if not stat.S_ISDIR(found.st_mode):
                    if is_new:
                        yield path, found
                # An overlay copies up, and so stamps, every folder above a change. Those above a
                # mount point were copied before the sandbox started.
                elif is_new or path in mounts.parents or not mounts.root_is_overlay:
                    pending.append((path, found))

    def _is_changed_folder(
        self,
        folder: str,
        status: os.stat_result,
        entries: list[tuple[str, os.stat_result]],
        mounts: MountPoints,
    ) -> bool:
        if not self._upper:
            return status.st_ctime_ns >= self._since
        # The runtime's mount points are in the upper layer too, and are no change.
        return folder not in mounts.parents or any(not mounts.need(path) for path, _ in entries)


def list_folder(
    folder: str, privileges: Privileges, root: str = ""
) -> list[tuple[str, os.stat_result]]:
    """The paths are below the root. What vanishes meanwhile is left out."""
    entries = []
    with privileges.raised():
        try:
            names = os.listdir(f"{root}{folder}/")
        except OSError:
            return []
        for name in names:
            try:
                entries.append((f"{folder}/{name}", os.lstat(f"{root}{folder}/{name}")))
            except OSError:
                continue
    return entries


class MountPoints:
    def __init__(self, types: dict[str, str] | None = None) -> None:
        """The types of file system are by mount point. Without them, those of this machine."""
        if types is None:
            with open("/proc/self/mounts", "rb") as file:
                types = {row[1]: row[2] for row in (os.fsdecode(line).split() for line in file)}
        self._types = types
        self.paths = types.keys() - {"/"}
        self.parents = {
            path[:index] for path in self.paths for index, one in enumerate(path) if one == "/"
        }
        self.root_is_overlay = types.get("/") == "overlay"

    def below(self, folders: list[str]) -> MountPoints:
        tops = tuple(folder + "/" for folder in folders)
        return MountPoints(
            {path: one for path, one in self._types.items() if path.startswith(tops)}
        )

    def type_at(self, path: str) -> str:
        above = [mount for mount in self.paths if f"{path}/".startswith(mount + "/")]
        return self._types.get(max(above, key=len, default="/"), "")

    def need(self, path: str) -> bool:
        return path in self.paths or path in self.parents

    def cover(self, path: str) -> bool:
        return any(f"{path}/".startswith(mount + "/") for mount in self.paths)
