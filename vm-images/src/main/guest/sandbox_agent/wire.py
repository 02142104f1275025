"""The frame format, which the host's Frame class mirrors: length, stream id, type, payload."""

from __future__ import annotations

import struct

from sandbox_common.quick import dumps, loads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

HEADER = struct.Struct(">IIB")
COUNT = struct.Struct(">I")

HELLO, OPEN, DATA, ERROR_DATA, END, CREDIT, CANCEL, EXIT = range(1, 9)

WINDOW = 1 << 20
"""Bytes of data that either side may send on a stream before the other grants more."""

FRAME_COST = 64
"""What a data frame to the host costs beyond its bytes, so that tiny ones are bounded too."""

CHUNK = 1 << 16


def encode(message: Json) -> bytes:
    return dumps(message)


def decode(payload: bytes) -> Json:
    message: Json = loads(payload)
    return message
