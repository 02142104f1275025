"""The SDK's public names and signatures. Run this file to record them in public_api.txt."""

import dataclasses
import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import agentic_sandbox

SNAPSHOT = Path(__file__).with_suffix(".txt")
_PROTOCOLS = {f"__{a}{name}__" for a in ("", "a") for name in ("enter", "exit", "iter", "next")}


def current() -> dict[str, str]:
    """By name, its parameters: `x=` is optional, and those after `*` are keywords."""
    return dict(
        entry
        for name in agentic_sandbox.__all__
        for entry in _members(name, getattr(agentic_sandbox, name))
    )


def recorded() -> dict[str, str]:
    lines = (line.partition(" ") for line in SNAPSHOT.read_text().splitlines())
    return {name: parameters for name, _, parameters in lines}


def breaks(old: str, new: str) -> bool:
    """Whether some call that fits the old parameters misses the new ones."""
    (old_places, old_keywords), (new_places, new_keywords) = _split(old), _split(new)
    before, after = old_places + old_keywords, new_places + new_keywords
    has_moved = [name.rstrip("=") for name in old_places] != [
        name.rstrip("=") for name in new_places[: len(old_places)]
    ]
    is_lost = any(name not in after and f"{name}=" not in after for name in before)
    is_required = any(name not in before and name[-1] != "=" and name[0] != "*" for name in after)
    return has_moved or is_lost or is_required


def _split(parameters: str) -> tuple[list[str], list[str]]:
    words = parameters.split()
    star = words.index("*") if "*" in words else len(words)
    return words[:star], words[star + 1 :]


def _members(name: str, kind: Any) -> Iterator[tuple[str, str]]:
    is_error = issubclass(kind, Exception)
    yield name, "" if is_error else _parameters(kind)
    names = set(dir(kind)) - set(dir(OSError) if is_error else ())
    if dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    for member in sorted(names):
        if member in _PROTOCOLS:
            yield f"{name}.{member}", ""
        elif not member.startswith("_"):
            value = getattr(kind, member, None)
            yield f"{name}.{member}", _parameters(value) if callable(value) else ""


def _parameters(function: Any) -> str:
    words: list[str] = []
    for one in inspect.signature(function).parameters.values():
        if one.name == "self" or one.name.startswith("_"):
            continue
        if one.kind >= one.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        stars = "*" if one.kind == one.VAR_POSITIONAL else "**" * (one.kind == one.VAR_KEYWORD)
        words.append(stars + one.name + ("" if one.default is one.empty else "="))
    return " ".join(words)


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(" ".join(entry).rstrip() + "\n" for entry in current().items()))
