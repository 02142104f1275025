"""Pickles what pickle and cloudpickle refuse, or would quietly change.

Saved states name this module's public functions and classes, so those must keep their names.
"""

from __future__ import annotations

import functools
import sys
import weakref
from contextlib import suppress
from typing import Any

from . import arrays

_SHARED_GENERATORS = (("random", "_inst"), ("numpy.random.mtrand", "_rand"))
_WEAK_DICTS = (weakref.WeakKeyDictionary, weakref.WeakValueDictionary)

Reduction = tuple[Any, ...]


class Names(dict[str, Any]):
    """Variables by name. One that cannot be loaded is left out, and the rest still load."""


class Lookup(dict[str, Any]):
    """Unpickles as a reference to an object that the loading interpreter already has."""

    def __init__(self, module: str, attribute: str) -> None:
        self._source = f"__import__('importlib').import_module({module!r}).{attribute}"

    def __reduce__(self) -> Reduction:
        return eval, (self._source, {})


class Reducers:
    def __init__(self) -> None:
        # `from random import random` binds a generator, which must not become every child's.
        self._generators = {
            id(getattr(sys.modules[module], name)): Lookup(module, name)
            for module, name in _SHARED_GENERATORS
            if hasattr(sys.modules.get(module), name)
        }
        self._array = getattr(sys.modules.get("numpy"), "ndarray", ())
        self._handler = getattr(sys.modules.get("logging"), "Handler", ())

    def reduce(self, item: Any) -> Reduction | None:
        kind = type(item)
        if id(item) in self._generators:
            return self._generators[id(item)].__reduce__()
        if issubclass(kind, self._array):
            return arrays.reduce(item)
        if issubclass(kind, self._handler):
            return _reduce_handler(item)
        if kind in _WEAK_DICTS:
            return kind, (), None, None, iter(list(item.items()))
        if kind is weakref.WeakSet:
            return kind, (list(item),)
        if issubclass(kind, type):
            _import_home(item)
        if kind.__module__ in ("functools", "typing"):
            return _reduce_named(item)
        return None


def make_cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def make_in_main(kind: str, *arguments: object, **options: object) -> Any:
    """These constructors take their module from the caller's frame."""
    scope = {"__name__": "__main__", "make": getattr(__import__("typing"), kind)}
    return eval("make(*arguments, **options)", scope, {"arguments": arguments, "options": options})


def make_alias(name: str, value: list[object]) -> Any:
    """The list is read at the alias's first use, so its value may hold the alias itself."""
    scope = {"__name__": "__main__", "__value": value}
    exec(f"type {name} = __value[0]", scope)
    return scope[name]


def _import_home(kind: type) -> None:
    """cloudpickle copies a class whose module is not imported, as numpy.rec may not be."""
    name = str(kind.__module__)
    if name not in sys.modules and name.partition(".")[0] in sys.modules:
        with suppress(ImportError):
            __import__(name)


def _reduce_named(item: Any) -> Reduction | None:
    """Pickle would save only a name in __main__, which the loading interpreter lacks."""
    kind = type(item).__name__
    if kind in ("ParamSpec", "TypeVarTuple"):
        return make_in_main, (kind, item.__name__)
    if getattr(item, "__module__", None) != "__main__":
        return None
    if kind == "_lru_cache_wrapper":
        state = {name: value for name, value in vars(item).items() if name != "cache_parameters"}
        return make_cached, (item.__wrapped__, item.cache_parameters()), state
    if kind == "NewType":
        return make_in_main, (kind, item.__name__, item.__supertype__)
    if kind == "TypeAliasType" and item.__type_params__:
        make = functools.partial(make_in_main, type_params=item.__type_params__)
        return make, (kind, item.__name__, item.__value__)
    if kind == "TypeAliasType":
        value: list[object] = []
        return make_alias, (item.__name__, value), (value, item.__value__), None, None, set_alias
    return None


def set_alias(_: object, state: tuple[list[object], object]) -> None:
    state[0].append(state[1])


def make_handler(kind: Any) -> Any:
    handler = kind.__new__(kind)
    __import__("logging").Handler.__init__(handler)
    return handler


def _reduce_handler(handler: Any) -> Reduction:
    state = {name: value for name, value in vars(handler).items() if name != "lock"}
    if "baseFilename" in state:  # A file handler opens its file again at the next record.
        state.update(stream=None, mode="a")
    return make_handler, (type(handler),), state
