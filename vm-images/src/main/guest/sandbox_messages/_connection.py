"""The NATS client protocol on one socket. With no thread, unread messages wait at the broker."""

from __future__ import annotations

import json
import re
import socket
import time
from collections import deque
from collections.abc import Mapping

from ._message import Message, MessagingError

# Not NATS_URL, which the user may point at a server of their own.
_BROKER = ("127.0.0.1", 3131)
_CONNECT = b'CONNECT {"verbose":false,"protocol":1,"headers":true,"no_responders":true}\r\n'
_ENDED = (
    "The broker's connection ended. "
    "Messages need the capability messaging, and nats too if the server has that integration."
)


class Connection:
    def __init__(self, timeout: float | None) -> None:
        self._socket = socket.socket()
        self._unparsed = bytearray()
        self._messages: deque[Message] = deque()
        self._largest = 0
        self._pongs_due = 0
        self.allow(timeout)
        try:
            self._connect()
        except BaseException:
            self.close()
            raise

    def allow(self, timeout: float | None) -> None:
        """Sets the deadline for all later operations."""
        self._deadline = None if timeout is None else time.monotonic() + timeout

    def publish(
        self, subject: str, data: bytes | str, headers: Mapping[str, str] | None, reply_to: str = ""
    ) -> None:
        block = _header_block(headers) if headers else b""
        body = block + (data.encode() if isinstance(data, str) else data)
        if len(body) > self._largest:
            raise ValueError(f"The message has {len(body)} bytes, and may have {self._largest}.")
        names = _names(subject, reply_to)
        line = f"HPUB {names} {len(block)}" if block else f"PUB {names}"
        self._send(f"{line} {len(body)}\r\n".encode() + body + b"\r\n")

    def subscribe(self, subject: str, queue: str = "") -> None:
        self._send(f"SUB {_names(subject, queue)} 1\r\n".encode())

    def flush(self) -> None:
        """Returns once the broker has acted on all that was sent."""
        self._send(b"PING\r\n")
        self._pongs_due += 1
        while self._pongs_due:
            self._advance()

    def receive(self) -> Message:
        while not self._messages:
            self._advance()
        return self._messages.popleft()

    def close(self) -> None:
        self._socket.close()

    def _connect(self) -> None:
        try:
            self._socket.connect(_BROKER)
        except OSError as error:
            raise MessagingError("This sandbox has no gateway, and so no broker.") from error
        while not self._largest:
            self._advance()
        self._send(_CONNECT)

    def _send(self, data: bytes) -> None:
        self._apply_deadline()
        try:
            self._socket.sendall(data)
        except socket.timeout:
            self.close()  # Half an operation may have gone out.
            raise TimeoutError("The broker took nothing in time.") from None
        except OSError as error:
            raise MessagingError(_ENDED) from error

    def _advance(self) -> None:
        if self._parse_one():
            return
        self._apply_deadline()
        try:
            more = self._socket.recv(1 << 16)
        except (socket.timeout, BlockingIOError):
            raise TimeoutError("No message came in time.") from None
        except OSError as error:
            raise MessagingError(_ENDED) from error
        if not more:
            raise MessagingError(_ENDED)
        self._unparsed += more

    def _apply_deadline(self) -> None:
        if self._socket.fileno() < 0:
            raise MessagingError("The connection is closed.")
        left = None if self._deadline is None else max(self._deadline - time.monotonic(), 1e-3)
        self._socket.settimeout(left)

    def _parse_one(self) -> bool:
        """Takes only whole operations, so that a timeout loses nothing."""
        line_end = self._unparsed.find(b"\r\n")
        if line_end < 0:
            return False
        verb, _, rest = self._unparsed[:line_end].decode(errors="replace").partition(" ")
        end = line_end + 2
        if verb in ("MSG", "HMSG"):
            subject, _, *words = rest.split(" ")
            size = int(words.pop())
            if len(self._unparsed) < end + size + 2:
                return False
            payload_start = end + (int(words.pop()) if verb == "HMSG" else 0)
            status, headers = _parse_headers(self._unparsed[end:payload_start])
            data = bytes(self._unparsed[payload_start : end + size])
            reply_to = words[0] if words else None
            self._messages.append(Message(subject, data, headers, reply_to, status))
            end += size + 2
        del self._unparsed[:end]
        if verb == "INFO":
            self._largest = json.loads(rest)["max_payload"]
        elif verb == "PONG":
            self._pongs_due -= 1
        elif verb == "-ERR":
            raise MessagingError(f"The broker answered {rest}.")
        return True


def _names(subject: str, optional: str) -> str:
    names = [subject, optional] if optional else [subject]
    for name in names:
        if not re.fullmatch(r"[^\x00-\x20\x7f]+", name):
            raise ValueError(f"{name!r} is empty, or has a space or a control character.")
    return " ".join(names)


def _header_block(headers: Mapping[str, str]) -> bytes:
    for name, value in headers.items():
        if not re.fullmatch(r"[!-9;-~]+", name) or "\r" in value or "\n" in value:
            raise ValueError(f"The header {name!r} needs a one-word name and a one-line value.")
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"NATS/1.0\r\n{lines}\r\n".encode()


def _parse_headers(block: bytearray) -> tuple[int | None, dict[str, str]]:
    first, *lines = block.decode(errors="replace").split("\r\n")
    status = re.match(r"NATS/1\.0 +(\d+)", first)
    pairs = (line.partition(":") for line in lines if line)
    return int(status[1]) if status else None, {name: value.strip() for name, _, value in pairs}
