"""Loads all that can be loaded from a pickle in which something fails."""

from __future__ import annotations

import pickle
import pickletools
from typing import Any

from .reducers import Names

# These build an object from others on the stack, or add those to the object below them.
_BUILDERS = """REDUCE NEWOBJ NEWOBJ_EX BUILD STACK_GLOBAL TUPLE TUPLE1 TUPLE2 TUPLE3 FROZENSET
    APPEND APPENDS SETITEM SETITEMS ADDITEMS""".split()  # noqa: SIM905
_HANDLERS: dict[int, Any] = pickle._Unpickler.dispatch
_MODIFIERS = ("BUILD", "APPEND", "APPENDS", "SETITEM", "SETITEMS", "ADDITEMS")


class Unloadable:
    """A placeholder for an object that could not be loaded."""


class TolerantUnpickler(pickle._Unpickler):
    """A failed object also fails every object that contains it, except for Names."""

    stack: list[Any]
    metastack: list[list[Any]]

    def __init__(self, file: Any, buffers: list[Any]) -> None:
        super().__init__(file, buffers=buffers)
        self._failures: dict[int, tuple[object, Exception]] = {}
        self.left: dict[str, Exception] = {}
        """The names that were left out, and why."""
        self.dispatch = dict(self.dispatch)  # type: ignore[misc]
        for opcode in pickletools.opcodes:
            if opcode.name in _BUILDERS:
                self.dispatch[ord(opcode.code)] = self._guarded(opcode)
        self.dispatch[pickle.POP[0]] = TolerantUnpickler._pop  # type: ignore[assignment]

    def _pop(self) -> None:
        """Pickle pops the result of a state-setting call, so its failure fails the object."""
        failure = self._failure_of(self.stack[-1]) if self.stack else None
        _HANDLERS[pickle.POP[0]](self)
        if failure and self.stack and not isinstance(self.stack[-1], (str, int)):
            self._failures[id(self.stack[-1])] = self.stack[-1], failure

    def _drop_failures(self, names: dict[str, Any]) -> None:
        for name, value in list(names.items()):
            if failure := self._failure_of(value):
                self.left[name] = failure
                del names[name]

    def _failure_of(self, value: object) -> Exception | None:
        return self._failures[id(value)][1] if id(value) in self._failures else None

    def _guarded(self, opcode: Any) -> Any:
        run = _HANDLERS[ord(opcode.code)]
        is_modifier = opcode.name in _MODIFIERS

        def guarded(_: Any) -> None:
            if pickletools.markobject in opcode.stack_before:
                below, depth = self.metastack[-1], len(self.metastack) - 1
                start = len(below) - is_modifier
                operands = below[start:] + self.stack
            else:
                below, depth = self.stack, len(self.metastack)
                start = len(below) - len(opcode.stack_before)
                operands = below[start:]
                # A state of an earlier version has a plain dict of variables, first on the stack.
            is_outermost = is_modifier and start == depth == 0
            if is_outermost or (is_modifier and isinstance(operands[0], Names)):
                run(self)
                self._drop_failures(operands[0])
                return
            failure = next(filter(None, map(self._failure_of, operands)), None)

            if not failure:
                try:
                    run(self)
                    return
                except Exception as raised:
                    failure = raised
            spoiled = operands[0] if is_modifier else Unloadable()
            self._failures[id(spoiled)] = spoiled, failure

            del self.metastack[depth:], below[start:]
            self.stack, self.append = below, below.append
            below.append(spoiled)

        return guarded
