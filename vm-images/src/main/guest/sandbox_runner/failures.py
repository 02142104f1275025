"""Formats an exception with only the user's frames, without the runner's."""

from __future__ import annotations

import traceback

from .clipping import clip

_OWN_FOLDER = clip.__code__.co_filename.rpartition("/")[0]


def describe(failure: BaseException) -> dict[str, object]:
    frames = failure.__traceback__
    while frames and _is_own(frames.tb_frame.f_code.co_filename):
        frames = frames.tb_next
    report = traceback.TracebackException(type(failure), failure, frames)
    report.stack[:] = [frame for frame in report.stack if not _is_hidden(frame.filename)]
    try:
        message = str(failure)
    except Exception:
        message = "<the exception's __str__ failed>"
    return {
        "name": type(failure).__name__,
        "message": clip(message),
        "traceback": clip("".join(report.format())),
    }


def _is_hidden(path: str) -> bool:
    return path.startswith(_OWN_FOLDER) or "/IPython/" in path


def _is_own(path: str) -> bool:
    """Whether a frame that precedes the user's first frame belongs to the runner."""
    return _is_hidden(path) or path.endswith("/contextlib.py") or "/asyncio/" in path
