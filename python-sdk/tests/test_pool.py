import asyncio
import threading
from collections.abc import Iterator

import pytest

from agentic_sandbox import (
    AgentPool,
    AsyncAgentPool,
    AsyncSandbox,
    ConflictError,
    Sandbox,
    SandboxError,
)


@pytest.fixture(autouse=True)
def nothing_is_left(server: None) -> Iterator[None]:
    yield
    assert Sandbox.list() == []


def test_tasks_run_apart_and_as_many_at_once_as_allowed() -> None:
    pair = threading.Barrier(2, timeout=60)

    def task(sandbox: Sandbox, number: int) -> tuple[str, int]:
        pair.wait()
        at_once = len(Sandbox.list({"pool": "p"}))
        pair.wait()
        return sandbox.exec(f"echo {number} >> f; cat f").stdout, at_once

    with AgentPool(max_concurrent=2, labels={"pool": "p"}) as pool:
        futures = [pool.submit(task, number) for number in range(4)]
        failing = pool.submit(lambda _: 1 / 0)
    assert [future.result() for future in futures] == [(f"{n}\n", 2) for n in range(4)]
    assert isinstance(failing.exception(), ZeroDivisionError)
    with pytest.raises(ConflictError):
        pool.submit("true")


def test_commands_run_in_children(sandbox: Sandbox) -> None:
    sandbox.write_file("f", "inherited")
    with AgentPool(parent=sandbox) as pool:
        assert pool.submit("cat", "f", "-", stdin="!").result().stdout == "inherited!"
    assert sandbox.children() == []


def test_an_exception_ends_the_tasks() -> None:
    started = threading.Event()
    with pytest.raises(KeyError), AgentPool(1) as pool:
        running = pool.submit("echo x; sleep inf", on_stdout=lambda _: started.set())
        waiting = pool.submit("true")
        assert started.wait(60)
        raise KeyError
    assert isinstance(running.exception(), SandboxError)
    assert waiting.cancelled()


def test_a_wrong_option_is_refused_at_once() -> None:
    with pytest.raises(TypeError, match="imagee"):
        AgentPool(imagee="base")


def test_async_tasks_keep_to_the_limit() -> None:
    async def count(_: AsyncSandbox) -> int:
        return len(await AsyncSandbox.list())

    async def main() -> None:
        async with AsyncAgentPool(1, env={"A": "set"}) as pool:
            counts = [pool.submit(count) for _ in range(3)]
            command = pool.submit("echo $A")
        assert [task.result() for task in counts] == [1, 1, 1]
        assert command.result().stdout == "set\n"

    asyncio.run(main())


def test_async_tasks_that_are_cancelled_at_any_point_leave_nothing() -> None:
    async def main() -> None:
        async with AsyncAgentPool() as pool:
            for turns in range(0, 60, 4):
                task = pool.submit("sleep inf")
                for _ in range(turns):
                    await asyncio.sleep(0)
                while not task.done():
                    task.cancel()
                    await asyncio.sleep(0.001)
            started = asyncio.Event()
            task = pool.submit("echo x; sleep inf", on_stdout=lambda _: started.set())
            await started.wait()
            await pool.close(cancel=True)
            assert task.cancelled()

    asyncio.run(main())
