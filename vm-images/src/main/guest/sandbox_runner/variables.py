"""Carries the interpreter's variables to another sandbox, in a file that only guests ever load.

The file holds a pickle of the surroundings, one of the variables, and then what buffers.py writes.
Settings are among the variables, under names that have a space.
"""

from __future__ import annotations

import gc
import importlib
import io
import linecache
import os
import pickle
import sys
from collections.abc import Container
from types import FunctionType, ModuleType
from typing import Any

from . import buffers, preloaded, settings
from .cells import Session
from .reducers import Lookup, Names, Reducers


def save(session: Session, path: str) -> list[str]:
    """Gives the names of what could not be saved."""
    namespace = session.namespace
    hidden = session.shell.user_ns_hidden if session.shell else {}
    values = Names(
        (name, value)
        for name, value in namespace.items()
        if _is_users(name, value) and not (name in hidden and hidden[name] is value)
    )
    surroundings = {**_surroundings(values), "environment": session.environment.changes()}
    surroundings["has_get_ipython"] = "get_ipython" in namespace

    values.update(settings.capture())
    left = []
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        pickle.dump(surroundings, file)
        start = file.tell()
        try:
            _dump(values, namespace, values, file)
        except Exception:  # Only then is each one tried alone, which costs a second pass.
            left = [name for name, value in values.items() if not _can_dump(value, namespace)]
            kept = Names((name, value) for name, value in values.items() if name not in left)
            file.seek(start)
            file.truncate()
            _dump(kept, namespace, kept, file)
    return [name if " " in name else f"{name} ({type(values[name]).__name__})" for name in left]


def load(session: Session, path: str) -> list[str]:
    """Gives the names of what could not be loaded, each with the reason."""
    gc.disable()  # All that is made here stays, so collecting would only slow the imports.
    try:
        with open(path, "rb") as file:
            is_shared = os.fstat(file.fileno()).st_nlink > 1
            os.unlink(path)
            surroundings = pickle.load(file)
            _enter(session, surroundings)
            if not preloaded.are_current():
                _copy(file, path)  # For the next interpreter, which must not get a shared file.
                raise preloaded.OutdatedError
            _import_all(surroundings["modules"])
            # A state that an earlier version saved has all its buffers in the pickle.
            outside = buffers.read(file, is_shared) if surroundings.get("has_buffers") else []
            values, left = _load_values(file, outside)
    finally:
        gc.enable()
    for name, value in values.items():
        if name not in settings.SETTINGS:
            session.namespace[name] = value
            continue
        try:
            settings.apply(name, value)
        except Exception as failure:
            left[name] = failure
    return [f"{name} ({type(why).__name__}: {why})" for name, why in left.items()]


def _load_values(file: Any, outside: list[Any]) -> tuple[dict[str, Any], dict[str, Exception]]:
    start = file.tell()
    try:
        return pickle.load(file, buffers=outside), {}
    except Exception:
        from .tolerant_unpickler import TolerantUnpickler  # It is many times slower.

        file.seek(start)
        unpickler = TolerantUnpickler(file, outside)
        return unpickler.load(), unpickler.left


def _is_users(name: str, value: object) -> bool:
    is_spent = isinstance(value, io.IOBase) and value.closed  # As `with open() as f` leaves it.
    is_own = name == "get_ipython" or (name.startswith("__") and name.endswith("__"))
    return not is_own and not is_spent


def _surroundings(values: dict[str, Any]) -> dict[str, Any]:
    # After `import xml.dom`, the variable is only `xml`.
    packages = {value.__name__ for value in values.values() if isinstance(value, ModuleType)}
    return {
        "folder": os.path.realpath("/proc/self/cwd"),
        "path": sys.path,
        "has_buffers": True,
        "cells": {
            name: lines for name, lines in linecache.cache.items() if name.startswith("<cell ")
        },
        "modules": [name for name in list(sys.modules) if name.partition(".")[0] in packages],
    }


def _enter(session: Session, surroundings: dict[str, Any]) -> None:
    if os.path.isdir(surroundings["folder"]):
        os.chdir(surroundings["folder"])
    sys.path[:] = surroundings["path"]
    linecache.cache.update(surroundings["cells"])
    session.skip_known_cells()
    session.environment.apply(surroundings.get("environment", {}))
    if surroundings.get("has_get_ipython"):  # Functions that have a magic in them call it.
        session.namespace["get_ipython"] = session.get_ipython


def _copy(file: Any, path: str) -> None:
    file.seek(0)
    with open(path, "wb") as copy:
        while data := file.read(1 << 20):
            copy.write(data)


def _import_all(names: list[str]) -> None:
    for name in names:
        try:
            importlib.import_module(name)
        except Exception:  # Some are made by their packages, and cannot be imported alone.
            continue


def _can_dump(value: object, namespace: dict[str, Any]) -> bool:
    try:
        with open(os.devnull, "wb") as nowhere:
            _dump(value, namespace, (), nowhere)
    except Exception:
        return False
    return True


def _dump(value: object, namespace: dict[str, Any], saved: Container[str], file: Any) -> None:
    """Pickles a function with only those of its globals that are saved."""
    try:
        base: Any = importlib.import_module("cloudpickle").Pickler
    except ImportError:
        base = _PlainPickler
    reducers = Reducers()

    class Pickler(base):  # type: ignore[misc]
        def reducer_override(self, item: object) -> Any:
            reduction = reducers.reduce(item) or super().reducer_override(item)
            if isinstance(item, FunctionType) and item.__globals__ is namespace:
                slots = reduction[2][1]
                used = slots["__globals__"]
                slots["__globals__"] = Names((name, used[name]) for name in used if name in saved)
            return reduction

    collector = buffers.Collector()
    pickler = Pickler(file, protocol=5, buffer_callback=collector.stays_in_pickle)
    # Otherwise functions would get a private copy of the globals, and miss later assignments.
    pickler.globals_ref = {id(namespace): Lookup("__main__", "__dict__")}
    pickler.dump(value)
    collector.write(file)


class _PlainPickler(pickle.Pickler):
    """For an image without cloudpickle: data and imports, but no functions or classes."""

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, ModuleType):
            return importlib.import_module, (item.__name__,)
        if callable(item) and getattr(item, "__module__", None) == "__main__":
            raise pickle.PicklingError("it needs cloudpickle")
        return NotImplemented
