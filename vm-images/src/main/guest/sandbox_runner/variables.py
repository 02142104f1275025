"""Carries the interpreter's variables to another sandbox, in a file that only guests ever load."""

from __future__ import annotations

import gc
import importlib
import io
import linecache
import os
import pickle
import signal
import sys
import warnings
from types import ModuleType

from . import buffers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TRIAL_SECONDS = 60
_SHARED_GENERATORS = (("random", "_inst"), ("numpy.random.mtrand", "_rand"))


class _Lookup(dict):  # type: ignore[type-arg]
    """Is loaded as something that the other interpreter has of its own."""

    def __init__(self, module: str, attribute: str) -> None:
        self._source = f"__import__('importlib').import_module({module!r}).{attribute}"

    def __reduce__(self) -> tuple[Any, ...]:
        return eval, (self._source, {})


def save(namespace: dict[str, Any], path: str) -> list[str]:
    """Gives the names of what could not be saved."""
    values = {name: value for name, value in namespace.items() if _is_users(name, value)}
    left = []
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        pickle.dump(_surroundings(values), file)
        start = file.tell()
        try:
            _dump(values, namespace, file)
        except OSError:
            raise
        except Exception:  # Only then is each one tried alone, which costs a second pass.
            left = [name for name, value in values.items() if not _can_dump(value, namespace)]
            _dump_again(values, left, namespace, file, start)
        if unloadable := _find_unloadable(values, left, namespace, file):
            left += unloadable
            _dump_again(values, left, namespace, file, start)
    return [f"{name} ({type(values[name]).__name__})" for name in left]


def load(namespace: dict[str, Any], path: str) -> None:
    gc.disable()  # All that is made here stays, so collecting would only slow the imports.
    try:
        _load(namespace, path)
    finally:
        gc.enable()


def _load(namespace: dict[str, Any], path: str) -> None:
    with open(path, "rb") as file:
        is_shared = os.fstat(file.fileno()).st_nlink > 1
        os.unlink(path)
        surroundings = pickle.load(file)
        if os.path.isdir(surroundings["folder"]):
            os.chdir(surroundings["folder"])
        sys.path[:] = surroundings["path"]
        linecache.cache.update(surroundings["cells"])
        for name in surroundings["modules"]:
            try:
                importlib.import_module(name)
            except Exception:  # Some are made by their packages, and cannot be imported alone.
                continue
        # A state that an earlier version saved has all its buffers in the pickle.
        outside = buffers.read(file, is_shared) if surroundings.get("has_buffers") else []
        namespace.update(pickle.load(file, buffers=outside))


def _dump_again(
    values: dict[str, Any], left: list[str], namespace: dict[str, Any], file: Any, start: int
) -> None:
    file.seek(start)
    file.truncate()
    _dump({name: values[name] for name in values if name not in left}, namespace, file)


def _find_unloadable(
    values: dict[str, Any], left: list[str], namespace: dict[str, Any], file: Any
) -> list[str]:
    """Some things save and do not load. A copy of this process tries, since loading runs code."""
    file.flush()
    reader, writer = os.pipe()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of threads, which the alarm below allows for.
        pid = os.fork()
    if not pid:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(_TRIAL_SECONDS)
            with open(file.name, "rb") as saved:
                pickle.load(saved)
                if not _can_load(saved):
                    names = [name for name in values if name not in left]
                    bad = [name for name in names if not _survives(values[name], namespace)]
                    os.write(writer, " ".join(bad).encode())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as answer:
        found = answer.read().decode().split()
    os.waitpid(pid, 0)
    return found


def _survives(value: object, namespace: dict[str, Any]) -> bool:
    saved = io.BytesIO()
    _dump(value, namespace, saved)
    saved.seek(0)
    return _can_load(saved)


def _can_load(file: Any) -> bool:
    try:
        pickle.load(file, buffers=buffers.read(file, is_shared=False))
    except Exception:
        return False
    return True


def _is_users(name: str, value: object) -> bool:
    is_spent = isinstance(value, io.IOBase) and value.closed  # As `with open() as f` leaves it.
    return not (name.startswith("__") and name.endswith("__")) and not is_spent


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


def _can_dump(value: object, namespace: dict[str, Any]) -> bool:
    try:
        with open(os.devnull, "wb") as nowhere:
            _dump(value, namespace, nowhere)
    except Exception:
        return False
    return True


def _dump(value: object, namespace: dict[str, Any], file: Any) -> None:
    # `from random import random` binds a generator, which must not become every child's.
    generators = {
        id(getattr(sys.modules[module], name)): _Lookup(module, name)
        for module, name in _SHARED_GENERATORS
        if module in sys.modules
    }
    try:
        base: Any = importlib.import_module("cloudpickle").Pickler
    except ImportError:
        base = _PlainPickler

    class Pickler(base):  # type: ignore[misc]
        def reducer_override(self, item: object) -> Any:
            lookup = generators.get(id(item))
            return super().reducer_override(item) if lookup is None else lookup.__reduce__()

    collector = buffers.Collector()
    pickler = Pickler(file, protocol=5, buffer_callback=collector.stays_in_pickle)
    # Otherwise functions would get a private copy of the globals, and miss later assignments.
    pickler.globals_ref = {id(namespace): _Lookup("__main__", "__dict__")}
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
