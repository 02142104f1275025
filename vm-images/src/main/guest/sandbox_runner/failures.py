"""Describes an exception as the user's own, without the runner's frames."""

from __future__ import annotations

import traceback

from .clipping import clip


def describe(failure: BaseException) -> dict[str, object]:
    frames = failure.__traceback__
    while frames and not frames.tb_frame.f_code.co_filename.startswith("<cell "):
        frames = frames.tb_next
    report = traceback.TracebackException(type(failure), failure, frames)
    report.stack[:] = [
        frame for frame in report.stack if not frame.filename.startswith("<sandbox>")
    ]
    try:
        message = str(failure)
    except Exception:
        message = "<the exception's __str__ failed>"
    return {
        "name": type(failure).__name__,
        "message": clip(message),
        "traceback": clip("".join(report.format())),
    }
