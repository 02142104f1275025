"""Packs the folder that a Dockerfile copies from."""

from __future__ import annotations

import gzip
import io
import os
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path

_Rule = tuple[re.Pattern[str], bool]
_WILDCARDS = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def pack(folder: Path) -> bytes:
    """A gzipped tar file, without what .dockerignore lists. The same files give the same bytes."""
    ignore_file = folder / ".dockerignore"
    lines = ignore_file.read_text("utf-8-sig").splitlines() if ignore_file.exists() else []
    rules = [_rule(line.strip()) for line in lines if line.strip() and not line.startswith("#")]
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for path in _walk(folder, "", rules):
            archive.add(folder / path, path, recursive=False, filter=_without_owner)
    return gzip.compress(content.getvalue(), mtime=0)


def _rule(line: str) -> _Rule:
    pattern = os.path.normpath(line.removeprefix("!").strip()).lstrip("/")
    parts = re.findall(r"\*\*/|\*\*|\[[^]]+]|\\?.", pattern)
    expression = "".join(
        _WILDCARDS.get(part) or (part if part[1:].endswith("]") else re.escape(part[-1]))
        for part in parts
    )
    return re.compile(expression + "(/.*)?", re.DOTALL), line.startswith("!")


def _walk(root: Path, folder: str, rules: list[_Rule]) -> Iterator[str]:
    for entry in sorted(os.scandir(root / folder), key=lambda entry: entry.name):
        path = folder + entry.name
        # The last rule that matches decides.
        verdicts = [includes for pattern, includes in rules if pattern.fullmatch(path)]
        is_wanted = not verdicts or verdicts[-1]
        if is_wanted:
            yield path
        if entry.is_dir(follow_symlinks=False) and (is_wanted or any(rule[1] for rule in rules)):
            yield from _walk(root, path + "/", rules)


def _without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return entry
