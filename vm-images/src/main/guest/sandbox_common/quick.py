"""JSON and signals from CPython's own C modules.

Their usual wrappers import re and enum, which takes as long as Python's whole start. These
functions are also out of reach of user code that patches the json module.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from typing import Any
else:
    import _signal as signal

__all__ = ["dumps", "loads", "signal"]


class _Decoding:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def _refuse(value: object) -> object:
    raise TypeError(f"{type(value).__name__} is not JSON")


try:
    _json: Any = __import__("_json")
    _scan = _json.make_scanner(_Decoding)
    _encode = _json.make_encoder(
        None, _refuse, _json.encode_basestring, None, ":", ",", False, False, True
    )
except (ImportError, AttributeError, TypeError):  # Another Python than CPython.
    import json

    _scan = json.JSONDecoder().raw_decode
    _encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).iterencode


def dumps(value: object) -> bytes:
    return "".join(_encode(value, 0)).encode(errors="replace")


def loads(data: bytes) -> Any:
    text = data.decode(errors="surrogatepass").strip()
    try:
        value, end = _scan(text, 0)
    except (StopIteration, SystemError):  # The scanner's own error class is in the wrapper.
        raise ValueError("not JSON") from None
    if end != len(text):
        raise ValueError("more follows the JSON")
    return value
