"""Runs pieces of code one after another in a real `__main__` module."""

from __future__ import annotations
import __future__

import _ast
import builtins
import linecache
import signal
import sys
from types import CodeType, ModuleType

from .imports import own_imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from typing import Any

_CO_COROUTINE = 0x80
_KEPT_AT_EACH_END = 16_000
_FUTURE_FLAGS = __future__.annotations.compiler_flag


class Session:
    def __init__(self) -> None:
        module = ModuleType("__main__")
        self.namespace = module.__dict__
        self.namespace["__builtins__"] = builtins
        sys.modules["__main__"] = module
        sys.argv = [""]
        self._count = 0
        self._flags = _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self._running = False
        self._loop: AbstractEventLoop | None = None
        signal.signal(signal.SIGINT, self._interrupt)

    def run(self, code: str) -> dict[str, object]:
        self._count += 1
        name = f"<cell {self._count}>"
        # With no modification time the entry is never dropped, so tracebacks show source lines.
        linecache.cache[name] = (len(code), None, [line + "\n" for line in code.split("\n")], name)
        try:
            try:
                self._running = True
                value = self._evaluate(code, name)
                return {} if value is None else {"result": clip(repr(value))}
            finally:
                self._running = False
        except BaseException as failure:
            with own_imports():
                from .failures import describe

                return {"exception": describe(failure)}

    def _interrupt(self, *_: object) -> None:
        if self._running:
            raise KeyboardInterrupt

    def _evaluate(self, code: str, name: str) -> object:
        flags = self._flags | _ast.PyCF_ONLY_AST
        tree: Any = compile(code, name, "exec", flags, dont_inherit=True)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], _ast.Expr) else None
        # Both are compiled first, so that a syntax error in the last line runs nothing.
        statements = compile(tree, name, "exec", self._flags, dont_inherit=True)
        self._flags |= statements.co_flags & _FUTURE_FLAGS
        expression = last and compile(
            _ast.Expression(last.value), name, "eval", self._flags, dont_inherit=True
        )
        self._execute(statements)
        return self._execute(expression) if expression else None

    def _execute(self, code: CodeType) -> object:
        value = eval(code, self.namespace)
        if not code.co_flags & _CO_COROUTINE:
            return value
        with own_imports():
            import asyncio
        # One loop serves every call, so that clients made in one can be awaited in the next.
        if self._loop is None or self._loop.is_closed():
            self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        task = self._loop.create_task(value)
        try:
            return self._loop.run_until_complete(task)
        finally:
            task.cancel()  # After an interrupt it would otherwise resume in a later call.


def clip(text: str) -> dict[str, object]:
    """Gives text in the form that the agent gives output in."""
    if len(text) <= 2 * _KEPT_AT_EACH_END:
        return {"head": text, "size": len(text)}
    return {"head": text[:_KEPT_AT_EACH_END], "tail": text[-_KEPT_AT_EACH_END:], "size": len(text)}
