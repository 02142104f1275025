"""Distinguishes the variables that the agent set from those that the user's code set."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    Changes = dict[str, tuple[str | None, str | None]]
    """By name: the agent's value and the user's. None is unset."""


class Environment:
    """A copy keeps the user's value, unless the agent sets another value than in the original."""

    def __init__(self) -> None:
        self._given = dict(os.environ)
        self._replaced: dict[str, str | None] = {}

    def give(self, variables: dict[str, str | None]) -> None:
        """None removes a variable."""
        for name, value in variables.items():
            if value is None:
                self._given.pop(name, None)
                os.environ.pop(name, None)
                continue
            self._given[name] = value
            if self._replaced.pop(name, None) != value:
                os.environ[name] = value

    def changes(self) -> Changes:
        return {
            name: (self._given.get(name), os.environ.get(name))
            for name in self._given.keys() | os.environ.keys()
            if self._given.get(name) != os.environ.get(name)
        }

    def apply(self, changes: Changes) -> None:
        for name, (given, value) in changes.items():
            if self._given.get(name) in (given, None):
                self._replaced[name] = given
                if value is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = value
        if "TZ" in changes:
            __import__("time").tzset()
