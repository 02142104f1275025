"""Splits a long wait into several requests."""

from __future__ import annotations

import math
import time


class Deadline:
    def __init__(self, seconds: float | None) -> None:
        self._end = math.inf if seconds is None else time.monotonic() + seconds

    def is_over(self) -> bool:
        return time.monotonic() >= self._end

    def slice(self, longest: float = 25) -> float:
        """Limits one wait: proxies close idle requests, and the server rejects a zero wait."""
        return round(max(0.001, min(longest, self._end - time.monotonic())), 3)
