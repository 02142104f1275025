"""Every form of a value, as JSON, for a program that shows them itself."""

from __future__ import annotations

import binascii
import json
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from . import bundles

if TYPE_CHECKING:
    from .bundles import Bundle

_MAX_CHARACTERS = 3_000_000  # In one reply, which must fit a frame.
# E2B's SDKs read these two. The second needs the package e2b-charts in the sandbox.
_COLUMNS = "e2b/data"
_CHART = "e2b/chart"


def of_value(value: Any) -> Bundle:
    bundle = bundles.of_value(value, all_forms=True)
    frame_type: Any = getattr(sys.modules.get("pandas"), "DataFrame", ())
    if isinstance(value, frame_type):
        bundle[_COLUMNS] = {str(name): column.tolist() for name, column in value.items()}
    elif isinstance(value, (list, dict)):
        with suppress(TypeError, ValueError, RecursionError):
            bundle["application/json"] = json.loads(json.dumps(value, allow_nan=False))
    return bundle


def of_chart(figure: Any) -> Bundle:
    try:
        from e2b_charts import chart_figure_to_dict

        return {_CHART: chart_figure_to_dict(figure)}
    except Exception:  # The picture still serves.
        return {}


def fit(displays: list[tuple[Bundle, bool]]) -> tuple[list[Any], list[str]]:
    """Gives the displays as JSON values, and the media types that had to be left out."""
    room, fitted, left_out = _MAX_CHARACTERS, [], []
    for bundle, is_value in displays:
        texts = {
            kind: json.dumps(form, default=_as_json, skipkeys=True) for kind, form in bundle.items()
        }
        data = {}
        for kind, text in sorted(texts.items(), key=lambda item: len(item[1])):
            if len(text) > room:
                left_out.append(kind)
                continue
            room -= len(text) + len(kind)
            data[kind] = json.loads(text, parse_constant=lambda _: None)  # JSON has no NaN.
        if data:
            fitted.append({"data": data, "is_value": is_value})
    return fitted, left_out


def _as_json(value: Any) -> Any:
    if isinstance(value, bytes):
        return binascii.b2a_base64(value, newline=False).decode()
    for method in ("isoformat", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    return str(value)
