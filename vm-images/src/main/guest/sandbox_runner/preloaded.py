"""Imports large libraries in a fork server, and checks in each child that they are still right.

A child has its parent's files and variables. Those may hold another version of a library, a module
that shadows one, or a setting that a library reads when it is imported.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_READ_AT_IMPORT = ("OMP_", "OPENBLAS_", "GOTO_", "MKL_", "NPY_", "NUMPY_", "NUMEXPR_", "PANDAS_")

_origins: dict[str, str | None] = {}
"""Where each top-level module was found. None is an optional one that was missing."""
_stamps: dict[str, tuple[int, int] | None] = {}
_settings: dict[str, str] = {}


class OutdatedError(Exception):
    """Only a new interpreter can import the libraries again."""


class _Recorder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if path is None:
            _origins[name] = _origin_of(name)


def import_all(names: list[str]) -> None:
    known, recorder = set(sys.modules), _Recorder()
    sys.meta_path.insert(0, recorder)
    try:
        for name in names:
            if _origin_of(name):
                __import__(name)
    finally:
        sys.meta_path.remove(recorder)
    for name in sys.modules.keys() - known:
        if file := getattr(sys.modules[name], "__file__", None):
            _stamps[file] = _stamp_of(file)
    _settings.update(_present_settings())


def are_current() -> bool:
    return not _origins or (
        _settings == _present_settings()
        and all(_origin_of(name) == origin for name, origin in _origins.items())
        and all(_stamp_of(file) == stamp for file, stamp in _stamps.items())
    )


def _origin_of(name: str) -> str | None:
    finders = (finder for finder in sys.meta_path if not isinstance(finder, _Recorder))
    spec = next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)
    return (spec.origin or "namespace") if spec else None


def _stamp_of(file: str) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_size, status.st_ctime_ns


def _present_settings() -> dict[str, str]:
    return {name: text for name, text in os.environ.items() if name.startswith(_READ_AT_IMPORT)}
