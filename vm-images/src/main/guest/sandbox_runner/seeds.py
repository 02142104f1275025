"""Reseeds the random number generators in a clone of this interpreter."""

from __future__ import annotations

import os
import sys


def reseed() -> None:
    """Reseeds the libraries' global generators. Those that the user created keep their state."""
    for name in ("random", "numpy.random", "torch"):
        if seed := getattr(sys.modules.get(name), "seed", None):
            seed()
    if add := getattr(sys.modules.get("_ssl"), "RAND_add", None):
        add(os.urandom(32), 32.0)
