"""Waits that may be longer than one request."""

from __future__ import annotations

import math
import time


class Deadline:
    def __init__(self, seconds: float | None) -> None:
        self._end = math.inf if seconds is None else time.monotonic() + seconds

    def is_over(self) -> bool:
        return time.monotonic() >= self._end

    def slice(self, longest: float = 25) -> float:
        """Proxies end silent requests, and the server takes no wait of zero."""
        return round(max(0.001, min(longest, self._end - time.monotonic())), 3)
