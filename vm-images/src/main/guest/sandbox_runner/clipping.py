"""Clips text to the format that the agent uses for output."""

from __future__ import annotations

_KEPT_AT_EACH_END = 16_000


def clip(text: str) -> dict[str, object]:
    if len(text) <= 2 * _KEPT_AT_EACH_END:
        return {"head": text, "size": len(text)}
    return {"head": text[:_KEPT_AT_EACH_END], "tail": text[-_KEPT_AT_EACH_END:], "size": len(text)}
