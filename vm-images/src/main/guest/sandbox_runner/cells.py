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
from .display import Display
from .edited_modules import EditedModules
from .environment import Environment
from .imports import AfterImport, ImportPaths, own_imports
from .libraries import adapters

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .event_loop import EventLoop

_CO_COROUTINE = 0x80
_FUTURE_FLAGS = __future__.annotations.compiler_flag


class Session:
    def __init__(self, paths: ImportPaths) -> None:
        self._paths = paths
        self._display = Display()
        vars(builtins)["display"] = self._display.show
        libraries = adapters(self._display)
        for name in libraries.keys() & sys.modules.keys():  # A fork server has imported it.
            libraries[name](sys.modules[name])
        AfterImport({**libraries, "asyncio": self._start_loop, "IPython": self._start_shell})
        self._module = ModuleType("__main__")
        self.namespace = self._module.__dict__
        self.namespace["__builtins__"] = builtins
        sys.modules["__main__"] = self._module
        sys.argv = [""]
        self.shell: Any = None
        """IPython, once something has needed it."""
        self.environment = Environment()
        self._edited = EditedModules()
        self._last_value: object = None
        self._count = 0
        self._flags = _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self._running = False
        self._loop: EventLoop | None = None
        signal.signal(signal.SIGINT, self._interrupt)

    def run(self, code: str, keeps_bundles: bool = False) -> dict[str, object]:
        self._display.keeps_bundles = keeps_bundles
        self._count += 1
        name = f"<cell {self._count}>"
        code = _dedent(code)
        # With no modification time the entry is never dropped, so tracebacks show source lines.
        linecache.cache[name] = (len(code), None, [line + "\n" for line in code.split("\n")], name)
        reply: dict[str, object] = {}
        try:
            try:
                self._running = True
                value = self._evaluate(code, name)
                if value is not None:
                    self._remember(value)
                    reply["result"] = clip(self._display.text_of(value))
            finally:
                try:
                    self._display.show_figures()
                finally:
                    self._running = False
        except BaseException as failure:
            with own_imports():
                from .failures import describe

                reply["exception"] = describe(failure)
        for note in self._edited.take_notes() + (self._loop.take_failures() if self._loop else []):
            self._display.note(note)
        return {**reply, **self._display.take()}

    def wait_for(self, fd: int) -> None:
        """Runs the user's tasks until the descriptor can be read."""
        if self._loop:
            self._running = True  # A task that never yields must give way to an interrupt.
            try:
                self._loop.run_until_readable(fd)
            except KeyboardInterrupt:
                return  # It was meant for the cell that has just ended.
            finally:
                self._running = False

    def recount(self) -> None:
        """Restarts the cell numbering."""
        self._edited.take_notes()  # Looks through preloaded modules now, and not in that cell.
        linecache.cache.pop(f"<cell {self._count}>", None)
        vars(builtins).pop("_", None)
        self._count = 0

    def skip_known_cells(self) -> None:
        """Skips cell numbers in use, as restored functions show source from their old cells."""
        while f"<cell {self._count + 1}>" in linecache.cache:
            self._count += 1

    def get_ipython(self) -> Any:
        """None in an image without IPython."""
        try:
            with own_imports():
                __import__("IPython")
        except ImportError:
            return None
        return self.shell

    def _remember(self, value: object) -> None:
        """Stores the value in `_`, unless other code, such as gettext.install(), has set it."""
        if vars(builtins).get("_", self._last_value) is self._last_value:
            vars(builtins)["_"] = self._last_value = value

    def _start_shell(self, _: object) -> None:
        with own_imports():
            from . import ipython_shell, magics

            self.shell = ipython_shell.start(
                self._module, self._display, magics.Magics(self._paths)
            )

    def _start_loop(self, asyncio: Any) -> None:
        with own_imports():
            from .event_loop import EventLoop

        self._loop = EventLoop()
        asyncio.create_task = self._loop.create_task

    def _interrupt(self, *_: object) -> None:
        if self._running:
            raise KeyboardInterrupt

    def _parse(self, code: str, name: str) -> Any:
        return compile(code, name, "exec", self._flags | _ast.PyCF_ONLY_AST, True)

    def _parse_with_magics(self, code: str, name: str) -> Any:
        if "get_ipython" in code and self.get_ipython():
            return self._parse(self.shell.transform_cell(code), name)
        while True:
            try:
                return self._parse(code, name)
            except SyntaxError as error:
                line_number = error.lineno or 0
                if _may_have_magics(code) and self.get_ipython():
                    break
                with own_imports():
                    from . import magics
                rewritten = magics.rewrite(code, line_number)
                if rewritten is None:
                    raise
                code = rewritten
                vars(builtins)[magics.NAME] = magics.Magics(self._paths)
        return self._parse(self.shell.transform_cell(code), name)

    def _evaluate(self, code: str, name: str) -> object:
        tree = self._parse_with_magics(code, name)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], _ast.Expr) else None
        # Both are compiled first, so that a syntax error in the last line runs nothing.
        statements = compile(tree, name, "exec", self._flags, dont_inherit=True)
        self._flags |= statements.co_flags & _FUTURE_FLAGS
        expression = last and compile(
            _ast.Expression(last.value), name, "eval", self._flags, dont_inherit=True
        )
        if self.shell:
            with self.shell.running(code):
                value = self._execute(statements, expression)
        else:
            value = self._execute(statements, expression)
        return None if _ends_with_semicolon(code) else value

    def _execute(self, statements: CodeType, expression: CodeType | None) -> object:
        self._execute_part(statements)
        return self._execute_part(expression) if expression else None

    def _execute_part(self, code: CodeType) -> object:
        if not code.co_flags & _CO_COROUTINE:
            return eval(code, self.namespace)
        with own_imports():
            import asyncio

        if self._loop is None:  # It was imported before this session began.
            self._start_loop(asyncio)
        assert self._loop
        return self._loop.run(eval(code, self.namespace))


def _may_have_magics(code: str) -> bool:
    """Spares most syntax errors the import of IPython. One line may be a magic without its %."""
    return any(sign in code for sign in ("%", "!", "?", ">>>")) or "\n" not in code.strip()


def _dedent(code: str) -> str:
    """Removes the first line's indent from every line."""
    if not code[:1].isspace():
        return code
    first = code.lstrip("\r\n").partition("\n")[0]
    indent = first[: len(first) - len(first.lstrip(" \t"))]
    if not indent or first.strip()[:1] in ("", "#"):
        return code
    return "\n".join(line.removeprefix(indent) for line in code.split("\n"))


def _ends_with_semicolon(code: str) -> bool:
    if ";" not in code or "#" not in code:
        return code.rstrip().endswith(";")
    with own_imports():
        import tokenize

    last = ""
    try:
        for token in tokenize.generate_tokens(iter(code.splitlines(True)).__next__):
            last = token.string if token.string.strip() and token.type != tokenize.COMMENT else last
    except (tokenize.TokenError, SyntaxError):  # It has a magic.
        return code.rstrip().endswith(";")
    return last == ";"
