"""Notices when the kernel enforced a limit, which otherwise looks like a random failure."""

from __future__ import annotations


class LimitCounters:
    def __init__(self, sources: dict[str, list[list[str]]]) -> None:
        """Takes, for each limit, the files that may count its hits and the key of the count."""
        self._sources = sources
        self._seen = self._read()

    def newly_hit(self) -> list[str]:
        before, self._seen = self._seen, self._read()
        return [limit for limit, count in self._seen.items() if count > before[limit]]

    def _read(self) -> dict[str, int]:
        return {
            limit: sum(_count(path, key) for path, key in places)
            for limit, places in self._sources.items()
        }


def _count(path: str, key: str) -> int:
    try:
        with open(path, "rb", buffering=0) as file:
            words = file.read().split()
        return int(words[words.index(key.encode()) + 1])
    except (OSError, ValueError):
        return 0
