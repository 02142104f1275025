"""The forms that the product's specification writes."""

import asyncio

import pytest

from agentic_sandbox import (
    AgentPool,
    AsyncAgentPool,
    AsyncSandbox,
    ConflictError,
    InvalidArgumentError,
    MessageQueue,
    Sandbox,
    UnsupportedError,
)


def test_env_reaches_later_commands_and_a_log_line_holds_its_text(sandbox: Sandbox) -> None:
    sandbox.env["A"] = sandbox.env["B"] = "set"

    assert sandbox.exec("echo $A $B", env={"B": "own"}).stdout == "set own\n"
    assert sandbox.start_process("echo $A").wait().stdout == "set\n"
    assert any("set own" in line for line in sandbox.logs())


def test_a_parent_id_makes_a_child_with_files_of_its_own(sandbox: Sandbox) -> None:
    sandbox.write_file("a", "")

    child = Sandbox.create(lifecycle={"parent_id": sandbox.id}, labels={"k": "v"})

    assert (child.info.parent, child.info.labels) == (sandbox.id, {"k": "v"})
    assert child.list_files() == []
    with pytest.raises(UnsupportedError, match="volumes"):
        Sandbox.create(lifecycle={"parent_id": sandbox.id}, volumes={"/data": "v"})
    with pytest.raises(InvalidArgumentError, match="parent"):
        Sandbox.create(lifecycle={"parent": sandbox.id})


def test_a_function_without_a_sandbox_may_return_one(server: None) -> None:
    def start(word: str) -> Sandbox:
        return Sandbox.create(labels={"own": "yes"}, command=["echo", word])

    with AgentPool() as pool:
        future, plain = pool.submit(start, "one"), pool.submit(lambda n: n * 2, 21)

    assert future.wait_for_completion().stdout == "one\n"
    future.delete()
    assert Sandbox.list({"own": "yes"}) == []
    assert plain.result() == 42
    with pytest.raises(ConflictError, match="int"):
        plain.delete()


def test_so_may_an_async_one(server: None) -> None:
    async def start(word: str) -> AsyncSandbox:
        return await AsyncSandbox.create(command=["echo", word])

    async def main() -> str:
        async with AsyncAgentPool() as pool:
            task = pool.submit(start, "two")
        result = await task.wait_for_completion()
        await task.delete()
        return result.stdout

    assert asyncio.run(main()) == "two\n"


def test_a_queue_connects_to_no_other_broker() -> None:
    with pytest.raises(InvalidArgumentError, match="NATS_URL"):
        MessageQueue.connect("nats://broker.test:4222")
