"""Shell lines, and the few magics that work in an image without IPython."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import time

from .imports import ImportPaths

NAME = "__magics__"
_LINE = re.compile(r"(\s*)(?:(\w+)\s*=\s*(?=!))?([!%])(.*)")
_NEED_IPYTHON = ("load_ext", "autoreload", "config")


def rewrite(code: str, line_number: int) -> str | None:
    """Rewrites the line that Python refused, if it is a magic. So strings are never touched."""
    lines = code.split("\n")
    first, _, body = code.lstrip("\n").partition("\n")
    if first.strip() in ("%%bash", "%%sh"):
        return f"{NAME}.shell({body!r})"
    if first.startswith("%%writefile "):
        return f"{NAME}.write({first.split(None, 1)[1].strip()!r}, {body!r})"
    if first.strip() == "%%time":
        return code.replace("%%time", "", 1)
    found = _LINE.fullmatch(lines[line_number - 1]) if 0 < line_number <= len(lines) else None
    if not found:
        return None
    indent, target, sign, rest = found.groups()
    while rest.endswith("\\") and line_number < len(lines):
        rest = rest[:-1] + lines.pop(line_number)
    python = _translate(target, sign, rest.strip())
    if python is None:
        return None
    lines[line_number - 1] = indent + python
    return "\n".join(lines)


def _translate(target: str | None, sign: str, rest: str) -> str | None:
    name, _, argument = rest.partition(" ")
    if sign == "!":
        command = f"{NAME}.expand({rest!r}, {{**globals(), **locals()}})"
        return f"{target} = {NAME}.capture({command})" if target else f"{NAME}.shell({command})"
    if name in ("pip", "ls", "pwd", "cat"):
        return f"{NAME}.shell({rest!r})"
    if name in ("cd", "env"):
        return f"{NAME}.{name}({argument.strip()!r})"
    if name == "time":
        return f"with {NAME}: {argument}"
    if name in _NEED_IPYTHON:
        return f"{NAME}.warn({name!r})"
    return "pass" if name == "matplotlib" else None


class Magics:
    def __init__(self, paths: ImportPaths) -> None:
        self._paths = paths
        self._started = 0.0

    def expand(self, command: str, names: dict[str, object]) -> str:
        def value(found: re.Match[str]) -> str:
            return str(names.get(found[1], found[0]))

        return re.sub(r"(?<!\$)\{(\w+)\}", value, command)

    def warn(self, name: str) -> None:
        print(f"%{name} did nothing, because this image has no IPython.", file=sys.stderr)

    def shell(self, command: str) -> None:
        self.run(command)

    def run(self, command: str) -> int:
        if code := subprocess.run(["bash", "-c", command]).returncode:
            print(f"[exit code {code}]", file=sys.stderr)
        self._paths.refresh()  # The next line may import what it installed.
        return code

    def capture(self, command: str) -> list[str]:
        output = subprocess.run(["bash", "-c", command], stdout=subprocess.PIPE).stdout
        return output.decode(errors="replace").splitlines()

    def write(self, path: str, content: str) -> None:
        with open(path, "w", encoding="utf-8") as file:
            file.write(content)

    def cd(self, path: str) -> None:
        os.chdir(os.path.expanduser(path.strip("'\"") or "~"))

    def env(self, assignment: str) -> str | None:
        name, separator, value = assignment.replace(" ", "=", "=" not in assignment).partition("=")
        if not separator:
            return os.environ.get(name)
        os.environ[name] = value
        return None

    def __enter__(self) -> None:
        self._started = time.perf_counter()

    def __exit__(self, *_: object) -> None:
        print(f"Wall time: {time.perf_counter() - self._started:.3f} s")
