"""The operations are shared, so this tests only what asyncio changes."""

import asyncio
import os
from contextlib import aclosing
from pathlib import Path

import pytest

from agentic_sandbox import AsyncSandbox, AsyncVolume, NotFoundError, Sandbox

pytestmark = pytest.mark.usefixtures("server")


def test_calls_streams_and_refusals(tmp_path: Path) -> None:
    content = os.urandom(3 << 20)
    (tmp_path / "sent").write_bytes(content)

    async def main() -> None:
        volume = await AsyncVolume.create(size=64 << 20)
        async with await AsyncSandbox.create(volumes={"/data": volume}) as sandbox:
            await sandbox.wait()
            await sandbox.upload(tmp_path / "sent", "/data/f")
            await sandbox.download("/data/f", tmp_path / "received")
            await sandbox.exec("echo said", on_stdout=lambda text: sandbox.write_file("f", text))
            child = await sandbox.spawn_child(command="cat f")
            assert (await child.wait_for_completion()).stdout == "said\n"
            async with aclosing(sandbox.logs(follow=True)) as logs:
                assert (await anext(logs)).type == "sandbox.created"
        with pytest.raises(NotFoundError):
            await sandbox.refresh()
        await volume.delete()

    asyncio.run(main())
    assert (tmp_path / "received").read_bytes() == content


def test_calls_overlap_and_cancelling_one_ends_its_command(sandbox: Sandbox) -> None:
    async def main() -> None:
        same = await AsyncSandbox.from_name(sandbox.id)
        locked = asyncio.Event()
        holder = asyncio.create_task(
            same.exec("flock lock sh -c 'echo x; sleep inf'", on_stdout=lambda _: locked.set())
        )
        await locked.wait()
        assert not (await same.exec("flock -n lock true")).ok
        holder.cancel()
        assert (await same.exec("flock lock true", timeout=60)).ok

    asyncio.run(main())


def test_one_object_serves_several_loops_and_sync_calls_work_in_one(sandbox: Sandbox) -> None:
    same = asyncio.run(AsyncSandbox.from_name(sandbox.id))

    async def main() -> str:
        return (await same.exec("echo async")).stdout + sandbox.exec("echo sync").stdout

    assert asyncio.run(main()) == "async\nsync\n"
    sandbox.exec("echo x", on_stdout=lambda text: asyncio.run(same.write_file("f", text)))
    assert sandbox.read_file("f") == "x\n"
