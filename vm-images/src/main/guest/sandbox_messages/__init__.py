"""Messages within a sandbox's family: publish, subscribe, request and reply.

A subject is tokens joined by dots. In a subscription, * stands for one token and a last > for
the rest. Text is sent as UTF-8. Timeouts are in seconds, raise TimeoutError, and may be None.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import closing

from ._connection import Connection
from ._message import Message, MessagingError, NoRespondersError

__all__ = [
    "Message",
    "MessagingError",
    "NoRespondersError",
    "Publisher",
    "Subscription",
    "publish",
    "reply",
    "request",
    "subscribe",
]

_DEFAULT_TIMEOUT = 30.0
_NO_RESPONDERS = 503


class Subscription:
    """Iteration waits indefinitely for messages. Supports one thread at a time."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def next(self, timeout: float | None = _DEFAULT_TIMEOUT) -> Message:
        self._connection.allow(timeout)
        return self._connection.receive()

    def close(self) -> None:
        self._connection.close()

    def __iter__(self) -> Iterator[Message]:
        while True:
            yield self.next(None)

    def __enter__(self) -> Subscription:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


class Publisher:
    """Sends many messages over one connection. Closing it waits until the broker has them all."""

    def __init__(self, timeout: float | None = _DEFAULT_TIMEOUT) -> None:
        self._timeout = timeout
        self._connection = Connection(timeout)

    def publish(
        self, subject: str, data: bytes | str = b"", *, headers: Mapping[str, str] | None = None
    ) -> None:
        self._connection.allow(self._timeout)
        self._connection.publish(subject, data, headers)

    def close(self) -> None:
        with closing(self._connection):
            self._connection.allow(self._timeout)
            self._connection.flush()

    def __enter__(self) -> Publisher:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        if failure is None:
            self.close()
        else:
            self._connection.close()


def publish(
    subject: str,
    data: bytes | str = b"",
    *,
    headers: Mapping[str, str] | None = None,
    timeout: float | None = _DEFAULT_TIMEOUT,
) -> None:
    """Sends to the current subscribers. Nothing is kept for later subscribers."""
    with Publisher(timeout) as publisher:
        publisher.publish(subject, data, headers=headers)


def subscribe(
    subject: str, *, queue: str = "", timeout: float | None = _DEFAULT_TIMEOUT
) -> Subscription:
    """Active on return. Each message goes to only one of the subscriptions in a queue."""
    connection = Connection(timeout)
    try:
        connection.subscribe(subject, queue)
        connection.flush()
    except BaseException:
        connection.close()
        raise
    return Subscription(connection)


def request(
    subject: str,
    data: bytes | str = b"",
    *,
    headers: Mapping[str, str] | None = None,
    timeout: float | None = _DEFAULT_TIMEOUT,
) -> Message:
    """Returns the first reply, or raises NoRespondersError at once if nobody subscribes."""
    inbox = "_INBOX." + os.urandom(12).hex()
    with closing(Connection(timeout)) as connection:
        connection.subscribe(inbox)
        connection.publish(subject, data, headers, inbox)
        answer = connection.receive()
    if answer.status == _NO_RESPONDERS:
        raise NoRespondersError(f"Nobody in this family subscribes to {subject}.")
    return answer


def reply(
    message: Message,
    data: bytes | str = b"",
    *,
    headers: Mapping[str, str] | None = None,
    timeout: float | None = _DEFAULT_TIMEOUT,
) -> None:
    """Answers a message that request() sent."""
    if message.reply_to is None:
        raise ValueError(f"The message on {message.subject} is no request, so it takes no reply.")
    publish(message.reply_to, data, headers=headers, timeout=timeout)
