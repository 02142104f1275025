"""From outside. test_inside has the broker on loopback."""

import asyncio
import os

import pytest

from agentic_sandbox import (
    AsyncMessageQueue,
    AsyncSandbox,
    InvalidArgumentError,
    MessageQueue,
    MessagingError,
    NoRespondersError,
    Sandbox,
    WaitTimeoutError,
)


def test_a_large_binary_message_reaches_the_family(sandbox: Sandbox) -> None:
    data = os.urandom(1_000_000)
    sandbox.write_file("json.py", "raise SystemExit('shadowed')")
    with MessageQueue(sandbox).subscribe("jobs.*") as jobs:
        with pytest.raises(WaitTimeoutError):
            jobs.next(0)
        MessageQueue(sandbox.spawn_child()).publish("jobs.a", data, headers={"Try": "2"})
        job = next(jobs)
    assert (job.subject, job.data, job.headers) == ("jobs.a", data, {"Try": "2"})
    with pytest.raises(MessagingError, match="closed"):
        jobs.next()


def test_refusals_keep_their_kind(sandbox: Sandbox) -> None:
    with pytest.raises(NoRespondersError):
        MessageQueue(sandbox).request("nobody")
    with pytest.raises(InvalidArgumentError):
        MessageQueue(sandbox).subscribe("two words")
    with pytest.raises(MessagingError, match="capability"):
        MessageQueue(sandbox.spawn_child(capabilities=["write_files"])).publish("a")
    with pytest.raises(InvalidArgumentError):
        MessageQueue()


def test_a_request_is_answered_after_a_cancelled_wait(sandbox: Sandbox) -> None:
    async def main() -> None:
        queue = AsyncMessageQueue(await AsyncSandbox.from_name(sandbox.id))
        async with await queue.subscribe("shout") as requests:
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(requests.next(), 0.01)
            answer = asyncio.create_task(queue.request("shout", "hello"))
            request = await anext(requests)
            await queue.reply(request, request.text.upper())
            assert (await answer).text == "HELLO"
            with pytest.raises(WaitTimeoutError):
                await requests.next(0)

    asyncio.run(main())
