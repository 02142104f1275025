"""Messages within a family of sandboxes."""

from __future__ import annotations

import asyncio
import base64
import json
import os
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from typing import Any
from urllib.parse import urlsplit

from . import _broker
from ._blocking import Facade, is_blocking, method, method_giving, run
from ._deadline import Deadline
from ._errors import InvalidArgumentError, MessagingError, WaitTimeoutError, refusal
from ._models import Json, Message, decode
from ._sandbox import AsyncSandbox
from ._sync_sandbox import Sandbox

Data = bytes | str | Mapping[str, Any]
"""A mapping is sent as JSON."""


class AsyncSubscription:
    """Iteration waits indefinitely for messages. Supports one reader at a time."""

    def __init__(self, answers: AsyncGenerator[Json, None]) -> None:
        self._answers = answers
        self._reading: asyncio.Future[Json | None] | None = None

    async def next(self, timeout: float | None = 30) -> Message:
        """A WaitTimeoutError or a cancellation loses no message."""
        deadline = Deadline(timeout)
        while True:
            answer = await self._read(deadline)
            if answer is None:
                raise MessagingError("The subscription is closed.")
            if answer:
                return _message(_checked(answer))
            if deadline.is_over():
                raise WaitTimeoutError(f"No message came in {timeout} s.")

    async def close(self) -> None:
        reading, self._reading = self._reading, None
        if reading:
            reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)
        await self._answers.aclose()

    def __aiter__(self) -> AsyncSubscription:
        return self

    async def __anext__(self) -> Message:
        return await self.next(None)

    async def __aenter__(self) -> AsyncSubscription:
        return self

    async def __aexit__(self, *failure: object) -> None:
        await self.close()

    async def _read(self, deadline: Deadline) -> Json | None:
        if is_blocking.get():
            return await anext(self._answers, None)
        # In a task of its own, since cancelling the read would end the stream.
        reading = self._reading = self._reading or asyncio.ensure_future(anext(self._answers, None))
        await asyncio.wait([reading], timeout=deadline.slice())
        if not reading.done():
            return {}
        self._reading = None
        return None if reading.cancelled() else reading.result()


class AsyncMessageQueue:
    """Acts as the given sandbox, or by default as the sandbox that runs this program.

    Delivery is at most once, to the family members subscribed when the message is sent.
    """

    def __init__(self, sandbox: AsyncSandbox | None = None) -> None:
        if sandbox is None and not os.environ.get("SANDBOX_API_URL"):
            raise InvalidArgumentError("Outside a sandbox, give the queue one of the family.")
        self._sandbox = sandbox

    @staticmethod
    async def connect(url: str) -> AsyncMessageQueue:
        """Inside a sandbox, given $NATS_URL. Another NATS server is reached by an integration."""
        if urlsplit(url).hostname not in ("127.0.0.1", "localhost"):
            raise InvalidArgumentError("A sandbox's broker is at $NATS_URL, on its own loopback.")
        return AsyncMessageQueue()

    async def publish(
        self, subject: str, data: Data = b"", *, headers: Mapping[str, str] | None = None
    ) -> None:
        """Returns when the broker has the message."""
        async with aclosing(self._order("publish", subject, data, headers=_dict(headers))) as sent:
            await _first(sent)

    async def subscribe(self, subject: str, *, queue: str = "") -> AsyncSubscription:
        """Active on return. Subscriptions with the same `queue` share the messages."""
        answers = self._order("subscribe", subject, b"", queue=queue)
        try:
            await _first(answers)
        except BaseException:
            await answers.aclose()
            raise
        return AsyncSubscription(answers)

    async def request(
        self,
        subject: str,
        data: Data = b"",
        *,
        headers: Mapping[str, str] | None = None,
        timeout: float = 30,
    ) -> Message:
        """Gives the first reply, or raises NoRespondersError at once if nobody subscribes."""
        answers = self._order("request", subject, data, headers=_dict(headers), timeout=timeout)
        async with aclosing(answers):
            return _message(await _first(answers))

    async def reply(
        self, message: Message, data: Data = b"", *, headers: Mapping[str, str] | None = None
    ) -> None:
        if message.reply_to is None:
            raise InvalidArgumentError(f"The message on {message.subject} is no request.")
        await self.publish(message.reply_to, data, headers=headers)

    def _order(
        self, action: str, subject: str, data: Data, **options: object
    ) -> AsyncGenerator[Json, None]:
        data = json.dumps(dict(data)) if isinstance(data, Mapping) else data
        content = base64.b64encode(data.encode() if isinstance(data, str) else data).decode()
        order = {"action": action, "subject": subject, "data": content, "options": options}
        if self._sandbox is None:
            return _broker.on_loopback(order)
        return _broker.through_exec(self._sandbox._api, order)


class Subscription(Facade[AsyncSubscription]):
    """Iteration waits indefinitely for messages. Supports one thread at a time."""

    def __init__(self, inner: AsyncSubscription) -> None:
        self._inner = inner

    next = method(AsyncSubscription.next)
    close = method(AsyncSubscription.close)

    def __iter__(self) -> Subscription:
        return self

    def __next__(self) -> Message:
        return self.next(None)

    def __enter__(self) -> Subscription:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


class MessageQueue(Facade[AsyncMessageQueue]):
    """Acts as the given sandbox, or by default as the sandbox that runs this program.

    Delivery is at most once, to the family members subscribed when the message is sent.
    """

    def __init__(self, sandbox: Sandbox | None = None) -> None:
        self._inner = AsyncMessageQueue(sandbox._inner if sandbox else None)

    @staticmethod
    def connect(url: str) -> MessageQueue:
        """Inside a sandbox, given $NATS_URL. Another NATS server is reached by an integration."""
        run(AsyncMessageQueue.connect(url))
        return MessageQueue()

    publish = method(AsyncMessageQueue.publish)
    subscribe = method_giving(AsyncMessageQueue.subscribe, Subscription)
    request = method(AsyncMessageQueue.request)
    reply = method(AsyncMessageQueue.reply)


async def _first(answers: AsyncGenerator[Json, None]) -> Json:
    while not (answer := await anext(answers)):
        pass
    return _checked(answer)


def _checked(answer: Json) -> Json:
    if "error" in answer:
        raise refusal(answer["error"])
    return answer


def _message(answer: Json) -> Message:
    return decode(Message, answer["message"], data=base64.b64decode(answer["message"]["data"]))


def _dict(headers: Mapping[str, str] | None) -> dict[str, str]:
    return dict(headers or {})
