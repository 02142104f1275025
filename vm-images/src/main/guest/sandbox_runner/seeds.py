"""Gives a copy of this interpreter random numbers of its own."""

from __future__ import annotations

import os
import sys


def reseed() -> None:
    """Covers the libraries' shared generators. One that the user made is the user's state."""
    for name in ("random", "numpy.random", "torch"):
        if seed := getattr(sys.modules.get(name), "seed", None):
            seed()
    if add := getattr(sys.modules.get("_ssl"), "RAND_add", None):
        add(os.urandom(32), 32.0)
