"""Notices when the kernel enforced a limit, which otherwise looks like a random failure."""

from __future__ import annotations

import os


class LimitCounters:
    def __init__(self, sources: dict[str, list[list[str]]]) -> None:
        """Takes, for each limit, the files that may count its hits and the key of the count."""
        # Held open, because they are read after every call.
        self._counters = [
            (limit, os.open(path, os.O_RDONLY), key.encode())
            for limit, places in sources.items()
            for path, key in places
            if os.access(path, os.R_OK)
        ]
        self._seen = self._read()

    def newly_hit(self) -> list[str]:
        before, self._seen = self._seen, self._read()
        if before == self._seen:
            return []
        counts = zip(self._counters, before, self._seen)
        return [limit for (limit, _, _), old, new in counts if new > old]

    def _read(self) -> list[int]:
        return [_count(fd, key) for _, fd, key in self._counters]


def _count(fd: int, key: bytes) -> int:
    try:
        words = os.pread(fd, 4096, 0).split()
        return int(words[words.index(key) + 1])
    except (OSError, ValueError):
        return 0
