"""Notices when the file of a user's module has changed since it was imported."""

from __future__ import annotations

import os
import sys

_LIBRARY = os.path.dirname(os.__file__) + "/"
_MAX_NAMED = 3


class EditedModules:
    def __init__(self) -> None:
        self._seen = set(sys.modules)
        self._count = len(sys.modules)
        self._files: dict[str, tuple[object, int]] = {}
        """By module name: its spec, which a reload replaces, and its file's time."""

    def take_notes(self) -> list[str]:
        """Reports each edit once."""
        if len(sys.modules) != self._count:
            self._count = len(sys.modules)
            self._watch_new()
        edited = []
        for name, (old_spec, old_time) in self._files.items():
            self._files[name] = spec, time = _version(name)
            if spec and spec is old_spec and time != old_time:
                edited.append(name)
        if not edited:
            return []
        return [
            f"{', '.join(edited[:_MAX_NAMED])} changed on disk after the import, so the old code "
            "still runs. Use importlib.reload, %autoreload or `restart`."
        ]

    def _watch_new(self) -> None:
        for name in sys.modules.keys() - self._seen:
            self._seen.add(name)
            path = getattr(_spec(name), "origin", None) or ""
            if path.startswith("/") and not path.startswith(_LIBRARY) and "-packages/" not in path:
                self._files[name] = _version(name)


def _spec(name: str) -> object:
    try:
        # An ordinary lookup would make a lazy module load.
        return object.__getattribute__(sys.modules[name], "__spec__")
    except (KeyError, AttributeError):
        return None


def _version(name: str) -> tuple[object, int]:
    spec = _spec(name)
    try:
        return spec, os.stat(getattr(spec, "origin", None) or "").st_mtime_ns
    except OSError:
        return spec, 0
