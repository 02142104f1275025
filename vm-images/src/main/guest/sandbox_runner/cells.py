"""Runs pieces of code one after another in a real `__main__` module."""

from __future__ import annotations
import __future__

import _ast
import builtins
import linecache
import sys
from types import CodeType, ModuleType

from sandbox_common.quick import signal

from .clipping import clip
from .display import Display, configure_pandas
from .imports import AfterImport, ImportPaths, own_imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from typing import Any

_CO_COROUTINE = 0x80
_FUTURE_FLAGS = __future__.annotations.compiler_flag


class Session:
    def __init__(self, paths: ImportPaths) -> None:
        self._paths = paths
        self._display = Display()
        vars(builtins)["display"] = self._display.show
        AfterImport(
            {
                "matplotlib.pyplot": self._replace_show,
                "pandas": configure_pandas,
                "IPython.display": self._replace_display,
            }
        )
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
        reply: dict[str, object] = {}
        try:
            try:
                self._running = True
                value = self._evaluate(code, name)
                if value is not None and not code.rstrip().endswith(";"):
                    reply["result"] = clip(self._display.render(value))
            finally:
                try:
                    self._display.show_figures()
                finally:
                    self._running = False
        except BaseException as failure:
            with own_imports():
                from .failures import describe

                reply["exception"] = describe(failure)
        return {**reply, **self._display.take()}

    def recount(self) -> None:
        """The next cell is the first again."""
        linecache.cache.pop(f"<cell {self._count}>", None)
        self._count = 0

    def skip_known_cells(self) -> None:
        """Carried functions show their source from the cells of the interpreter that made them."""
        while f"<cell {self._count + 1}>" in linecache.cache:
            self._count += 1

    def _replace_display(self, module: Any) -> None:
        """Outside its own shell, IPython's display() would print a picture's repr."""
        module.display = self._display.show

    def _replace_show(self, pyplot: Any) -> None:
        def show(*_: object, **__: object) -> None:  # Not a method: pyplot sets attributes on it.
            self._display.show_figures()

        pyplot.show = show

    def _parse(self, code: str, name: str) -> Any:
        while True:
            try:
                return compile(code, name, "exec", self._flags | _ast.PyCF_ONLY_AST, True)
            except SyntaxError as error:
                with own_imports():
                    from . import magics
                rewritten = magics.rewrite(code, error.lineno or 0)
                if rewritten is None:
                    raise
                code = rewritten
                vars(builtins)[magics.NAME] = magics.Magics(self._paths)

    def _interrupt(self, *_: object) -> None:
        if self._running:
            raise KeyboardInterrupt

    def _evaluate(self, code: str, name: str) -> object:
        tree = self._parse(code, name)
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
