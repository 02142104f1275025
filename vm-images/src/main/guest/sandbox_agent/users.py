"""The image's accounts. The files are read directly, since NSS would load the image's libraries."""

from __future__ import annotations

import os

from .errors import RefusalError

_HOME_VARIABLES = ("PATH", "NODE_PATH", "NPM_CONFIG_PREFIX")


class User:
    def __init__(self, name: str, uid: int, gid: int, home: str) -> None:
        self.name = name
        self.uid = uid
        self.gid = gid
        self.home = home
        self.groups: list[int] = []

    def adapt(self, environment: dict[str, str]) -> dict[str, str]:
        """Another user's environment, with this user's name and folders."""
        old, new = environment["HOME"] + "/.local", self.home.rstrip("/") + "/.local"
        moved = {name: environment.get(name, "").replace(old, new) for name in _HOME_VARIABLES}
        adapted = {**environment, "HOME": self.home, "USER": self.name}
        adapted.update({name: value for name, value in moved.items() if value})
        if self.uid == 0 and adapted.get("NPM_CONFIG_PREFIX") == new:
            del adapted["NPM_CONFIG_PREFIX"]  # Root installs for everyone.
        return adapted


def find(spec: str, folder: str = "/etc") -> User:
    """Takes USER or USER:GROUP, by name or number, as Docker does."""
    name, _, group = spec.partition(":")
    accounts = [row for row in _rows(folder + "/passwd", 7) if row[3].isdecimal()]
    groups = _rows(folder + "/group", 4)
    if row := next((row for row in accounts if name in (row[0], row[2])), None):
        user = User(row[0], int(row[2]), int(row[3]), row[5] or "/")
    elif name in ("root", "0"):
        user = User("root", 0, 0, "/root")
    else:
        user = User(name, _number(name, "user"), 0, "/")
    if group:
        user.gid = _number(next((row[2] for row in groups if row[0] == group), group), "group")
    else:
        user.groups = [int(row[2]) for row in groups if user.name in row[3].split(",")]
    return user


def names() -> tuple[dict[int, str], dict[int, str]]:
    """Of the users and of the groups, by id. The first line for an id counts."""
    tables = _rows("/etc/passwd", 7), _rows("/etc/group", 4)
    accounts, groups = ({int(row[2]): row[0] for row in reversed(rows)} for rows in tables)
    return accounts, groups


def add_alias(user: User) -> None:
    """Gives the user's ids this name too, ahead of their other names. It needs root."""
    lines = {
        "/etc/passwd": f"{user.name}:x:{user.uid}:{user.gid}::{user.home}:/bin/bash\n",
        "/etc/group": f"{user.name}:x:{user.gid}:\n",
        "/etc/shadow": f"{user.name}:*:::::::\n",
    }
    for path, line in lines.items():
        if os.path.exists(path):
            with open(path, "r+b") as file:
                old = file.read()
                if f"\n{user.name}:".encode() not in b"\n" + old:
                    first, newline, rest = old.partition(b"\n")  # Root's stays first.
                    file.seek(0)
                    file.write(first + newline + line.encode() + rest)


def _number(text: str, kind: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise RefusalError("not_found", f"The sandbox has no {kind} {text!r}. Create it first.")
    return int(text)


def _rows(path: str, columns: int) -> list[list[str]]:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            rows = [line.rstrip("\n").split(":") for line in file]
    except OSError:
        return []
    return [row for row in rows if len(row) == columns and row[2].isdecimal()]
