"""A minimal DNS (RFC 1035) implementation that answers one question with one address."""

from __future__ import annotations

import struct

PORT = 53
_HEADER_BYTES = 12
_TYPE_ADDRESS = b"\0\1"
_ANSWERED = 0x8180
_NO_SUCH_NAME = 3


class Query:
    def __init__(self, packet: bytes) -> None:
        labels = []
        position = _HEADER_BYTES
        while length := packet[position]:
            labels.append(packet[position + 1 : position + 1 + length].decode("ascii"))
            position += 1 + length
        self.name = ".".join(labels).lower()
        self.wants_address = packet[position + 1 : position + 3] == _TYPE_ADDRESS
        self._id = packet[:2]
        self._question = packet[_HEADER_BYTES : position + 5]

    def answer(self, address: str | None) -> bytes:
        flags = _ANSWERED | _NO_SUCH_NAME * (self.wants_address and not address)
        packet = self._id + struct.pack(">5H", flags, 1, bool(address), 0, 0) + self._question
        if not address:
            return packet
        # The name is a pointer to the question's, and the answer is not to be cached.
        return packet + struct.pack(">3HIH4B", 0xC00C, 1, 1, 0, 4, *map(int, address.split(".")))
