"""What test_inside runs in a sandbox. It prints that sandbox's id."""

import asyncio
import os
from contextlib import suppress

from agentic_sandbox import (
    AgentPool,
    AsyncMessageQueue,
    AsyncSandbox,
    DeniedError,
    Image,
    MessageQueue,
    Sandbox,
    Volume,
    WaitTimeoutError,
)

ASK = "python3 -m sandbox_messages request shout hello"


def use_sync(own: Sandbox) -> None:
    queue = MessageQueue()
    with (
        queue.subscribe("shout") as requests,
        Sandbox.create(image=Image.from_parent(), command=ASK) as child,
    ):
        assert child.info.parent == own.id
        request = requests.next()
        queue.reply(request, request.text.upper())
        assert child.wait_for_completion().stdout == "HELLO"
    fork = Image.from_parent(inherit_tools=True)
    with Sandbox.create(image=fork, lifecycle={"on_exit": "cleanup", "parent_id": own.id}) as child:
        assert child.exec("test -e agent_inside.py").ok
    with queue.subscribe("facts") as facts:
        MessageQueue.connect(os.environ["NATS_URL"]).publish("facts", {"done": True})
        assert facts.next().json() == {"done": True}
    with AgentPool(parent=own) as pool:
        assert pool.submit("test -e agent_inside.py").result().ok
    with suppress(DeniedError):
        Volume.list()
        raise AssertionError("Volumes are not for sandboxes.")


async def use_async() -> None:
    queue = AsyncMessageQueue()
    async with await queue.subscribe("shout") as requests, await AsyncSandbox.create() as child:
        asking = asyncio.create_task(child.exec(ASK))
        await queue.reply(await requests.next(), "async")
        assert (await asking).stdout == "async"
        with suppress(WaitTimeoutError):
            raise AssertionError(await requests.next(0))


if __name__ == "__main__":
    current = Sandbox.current()
    use_sync(current)
    asyncio.run(use_async())
    print(current.id)
