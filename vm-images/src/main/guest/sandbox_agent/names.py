"""Finds a file whose name looks the same as the one asked for, and is spelled otherwise.

macOS decomposes accents, and puts a narrow space into the names of screenshots. A listing shows
each byte that is not UTF-8 as a question mark.
"""

from __future__ import annotations

import os


def existing_spelling(path: str) -> str:
    """The path itself if it exists, or if no single other one looks like it."""
    folder, name = os.path.split(path)
    if not name or os.path.lexists(path):
        return path
    folder = existing_spelling(folder)
    try:
        names = os.listdir(folder)
    except OSError:
        return path
    wanted = _appearance(name)
    alike = [name] if name in names else [one for one in names if _appearance(one) == wanted]
    return os.path.join(folder, alike[0]) if len(alike) == 1 else path


def _appearance(name: str) -> str:
    if name.isascii():
        return name
    import unicodedata

    composed = unicodedata.normalize("NFC", name)
    return "".join({"Zs": " ", "Cs": "?"}.get(unicodedata.category(one), one) for one in composed)
