"""The real IPython on a session's namespace. It translates magics, and the session runs them."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from IPython.core.displaypub import DisplayPublisher
from IPython.core.formatters import DisplayFormatter
from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell
from traitlets.config import Config

from .display import Display
from .magics import Magics

# The first three would hide Python's own. The others would stay empty, since no history is kept.
_UNWANTED_NAMES = ("exit", "quit", "open", "In", "Out")


def start(module: ModuleType, display: Display, magics: Magics) -> Any:
    class Publisher(DisplayPublisher):  # type: ignore[misc]
        def publish(self, data: dict[str, Any], *_: object, **__: object) -> None:
            display.publish(data)

        def clear_output(self, wait: bool = False) -> None:
            display.clear_pictures()

    class Formatter(DisplayFormatter):  # type: ignore[misc]
        def format(self, value: object, *_: object, **__: object) -> tuple[object, object]:
            return {"text/plain": value} if isinstance(value, str) else display.bundle(value), {}

    config = Config()
    config.HistoryManager.enabled = False
    variables = dict(vars(module))
    shell = Shell.instance(
        user_module=module,
        config=config,
        colors="nocolor",
        display_page=True,
        display_pub_class=Publisher,
    )
    shell.display_formatter = Formatter(parent=shell)
    shell.commands = magics
    vars(module).update(variables)
    return shell


class Shell(InteractiveShell):  # type: ignore[misc]
    commands: Magics
    _failure: BaseException | None = None

    @contextmanager
    def running(self, code: str) -> Iterator[None]:
        """Notifies extensions such as autoreload that a cell runs."""
        info = ExecutionInfo(code, False, False, True, None)
        self._failure = None
        self.events.trigger("pre_execute")
        self.events.trigger("pre_run_cell", info)
        try:
            yield
        finally:
            self.events.trigger("post_execute")
            self.events.trigger("post_run_cell", ExecutionResult(info))
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def showtraceback(self, exc_tuple: Any = None, *_: object, **__: object) -> None:
        """%run and %%capture pass a caught exception here. It becomes the cell's failure."""
        self._failure = self._failure or (exc_tuple or sys.exc_info())[1]

    def showsyntaxerror(self, *_: object, **__: object) -> None:
        self.showtraceback()

    def system(self, command: str) -> None:
        """IPython's own uses a terminal, which joins stderr to stdout and adds carriage returns."""
        expanded = self.var_expand(command, depth=1)
        if expanded == command:  # IPython expands nothing if one name is unknown, as $HOME is.
            expanded = self.commands.expand(command, {**self.user_ns, **sys._getframe(1).f_locals})
        self.user_ns["_exit_code"] = self.commands.run(expanded)

    def init_user_ns(self) -> None:
        super().init_user_ns()
        for name in _UNWANTED_NAMES:
            self.user_ns.pop(name, None)

    def init_virtualenv(self) -> None:
        """Disabled, because IPython would add VIRTUAL_ENV's packages to this interpreter."""

    def enable_gui(self, gui: object = None) -> None:
        """There is no screen."""

    def enable_matplotlib(self, gui: object = None) -> tuple[str, str]:
        """Figures are always shown inline."""
        return "inline", "inline"
