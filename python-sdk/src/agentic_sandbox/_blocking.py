"""Wraps coroutines as sync methods.

Under `run`, all of _io blocks instead of suspending, so a coroutine ends in its first step. That
needs no event loop and no thread, and so works in a notebook too.
"""

from __future__ import annotations

import functools
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from contextvars import ContextVar
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")
_U = TypeVar("_U")

is_blocking = ContextVar("is_blocking", default=False)


class Facade(Generic[_T]):
    _inner: _T

    def __repr__(self) -> str:
        return repr(self._inner).replace("Async", "", 1)


def run(work: Coroutine[Any, Any, _T]) -> _T:
    before = is_blocking.set(True)
    try:
        work.send(None)
    except StopIteration as end:
        value: _T = end.value
        return value
    else:
        work.close()
        raise TypeError("A sync call cannot await. Use the Async classes with async callbacks.")
    finally:
        is_blocking.reset(before)


def method(
    operation: Callable[Concatenate[Any, _P], Coroutine[Any, Any, _T]],
) -> Callable[Concatenate[Any, _P], _T]:
    return method_giving(operation, lambda value: value)


def method_giving(
    operation: Callable[Concatenate[Any, _P], Coroutine[Any, Any, _T]], wrap: Callable[[_T], _U]
) -> Callable[Concatenate[Any, _P], _U]:
    @functools.wraps(operation)
    def call(self: Any, /, *args: _P.args, **kwargs: _P.kwargs) -> _U:
        return wrap(run(operation(self._inner, *args, **kwargs)))

    return call


def function(operation: Callable[_P, Coroutine[Any, Any, _T]]) -> Callable[_P, _T]:
    return function_giving(operation, lambda value: value)


def function_giving(
    operation: Callable[_P, Coroutine[Any, Any, _T]], wrap: Callable[[_T], _U]
) -> Callable[_P, _U]:
    @functools.wraps(operation)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _U:
        return wrap(run(operation(*args, **kwargs)))

    return call


def generator(
    operation: Callable[Concatenate[Any, _P], AsyncGenerator[_T, None]],
) -> Callable[Concatenate[Any, _P], Generator[_T, None, None]]:
    @functools.wraps(operation)
    def call(self: Any, /, *args: _P.args, **kwargs: _P.kwargs) -> Generator[_T, None, None]:
        return iterate(operation(self._inner, *args, **kwargs))

    return call


def iterate(items: AsyncGenerator[_T, None]) -> Generator[_T, None, None]:
    try:
        while True:
            yield run(items.asend(None))
    except StopAsyncIteration:
        return
    finally:
        run(items.aclose())
