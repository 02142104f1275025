"""The life of a sandbox."""

from contextlib import closing
from datetime import datetime, timedelta, timezone

import httpx
import pytest

from agentic_sandbox import (
    Client,
    ConflictError,
    DeniedError,
    Image,
    InvalidArgumentError,
    NotFoundError,
    Sandbox,
    UnsupportedError,
    Volume,
    WaitTimeoutError,
)

pytestmark = pytest.mark.usefixtures("server")


def test_every_part_of_the_spec_arrives() -> None:
    volume = Volume.create(size="5G", mode="rw")
    with Sandbox.create(
        name="agent-001",
        image=Image.debian(),
        runtime="firecracker-preferred",
        resources={"vcpu": 2, "memory": "2G", "disk": "10G"},
        network={
            "mode": "isolated",
            "egress": {"allow_internet": False, "allowed_hosts": ["github.com"]},
        },
        volumes={"/workspace": volume},
        env={"GREETING": "hello"},
        timeout=86400,
        idle_timeout=3600,
    ) as sandbox:
        info = sandbox.wait(state="running", timeout=30)
        assert (info.name, info.state, info.vcpu) == ("agent-001", "running", 2)
        assert (info.memory_bytes, info.disk_bytes) == (2 << 30, 10 << 30)
        assert (info.timeout, info.idle_timeout) == (86400, 3600)
        assert info.allowed_hosts == ["github.com"]
        assert sandbox.exec("git", "--version").stdout.startswith("git version")
        sandbox.exec("echo $GREETING > kept").check()
        with pytest.raises(ConflictError):
            volume.delete()
    with Sandbox.create(volumes={"/data": volume.name}) as second:
        assert second.read_file("/data/kept") == "hello\n"
    assert Volume.from_name(volume.name).size_bytes == 5 << 30
    assert [one.name for one in Volume.list()] == [volume.name]
    volume.delete()
    assert Volume.list() == []


def test_is_found_by_name_and_labels_until_it_is_deleted() -> None:
    labels = {"team": "a&b=c +%2F"}
    with Sandbox.create("found", labels=labels) as made, Sandbox.create():
        assert Sandbox.from_name("found").id == made.id
        assert [one.id for one in Sandbox.list(labels)] == [made.id]
        assert len(Sandbox.list()) == 2
        assert made.update(labels={"team": "b"}, idle_timeout=90.5).idle_timeout == 90.5
        assert Sandbox.list(labels) == []
    made.delete()
    with pytest.raises(NotFoundError) as refused:
        Sandbox.from_name("found")
    assert (refused.value.code, refused.value.status) == ("not_found", 404)


def test_one_key_gives_one_sandbox() -> None:
    with Sandbox.create(idempotency_key="once") as first:
        assert Sandbox.create(idempotency_key="once").id == first.id


def test_a_failed_command_leaves_no_sandbox(sandbox: Sandbox) -> None:
    with pytest.raises(InvalidArgumentError):
        Sandbox.create(command=[])
    with pytest.raises(InvalidArgumentError):
        sandbox.spawn_child(command=[])
    assert [one.id for one in Sandbox.list()] == [sandbox.id]


def test_stops_suspends_and_starts(sandbox: Sandbox) -> None:
    sandbox.run_code("kept = 7")
    assert sandbox.usage().memory_bytes > 0
    assert sandbox.suspend().state == "suspended"
    assert sandbox.run_code("kept").result == "7"
    assert sandbox.stop().state == "stopped"
    with pytest.raises(WaitTimeoutError, match="stopped"):
        sandbox.wait(timeout=0)
    assert sandbox.start().state == "running"


def test_checkpoints_roll_back(sandbox: Sandbox) -> None:
    sandbox.write_file("f", "before")
    assert sandbox.checkpoint("good") == "good"
    sandbox.write_file("f", "after")
    with Sandbox.create(copy_of=f"{sandbox.id}@good") as copy:
        assert copy.read_file("f") == "before"
    sandbox.restore("good")
    assert sandbox.read_file("f") == "before"
    assert [one.name for one in sandbox.checkpoints()] == ["good"]
    sandbox.delete_checkpoint("good")
    assert sandbox.checkpoints() == []


def test_a_child_completes_with_its_whole_output(sandbox: Sandbox) -> None:
    sandbox.write_file("n", "100000")
    child = sandbox.spawn_child(
        "worker",
        image=Image.from_parent(),
        command="seq $(cat n); echo $WHO > n; exit 3",
        env={"WHO": "child"},
        resources={"vcpu": 1, "memory": "512M"},
    )
    result = child.wait_for_completion()
    assert result.stdout.split() == [str(n) for n in range(1, 100001)]
    assert (result.exit_code, result.truncated) == (3, False)
    assert child.wait_for_completion() == result
    assert Sandbox.from_name("worker").wait_for_completion().exit_code == 3
    assert (child.info.parent, child.info.memory_bytes) == (sandbox.id, 512 << 20)
    assert [one.name for one in sandbox.children()] == ["worker"]
    assert sandbox.read_file("n") == "100000"
    sandbox.adopt("worker")
    assert sandbox.read_file("n") == "child\n"
    with pytest.raises(ConflictError):
        sandbox.wait_for_completion()
    with pytest.raises(UnsupportedError):
        sandbox.spawn_child(resources={"gpu": True})
    with pytest.raises(DeniedError, match="--allow-image"):
        sandbox.spawn_child(image=Image.claude_code())
    small = sandbox.spawn_child(image=Image.from_parent(), resources={"disk": "1G"})
    assert (small.info.image, small.info.disk_bytes) == (sandbox.info.image, 1 << 30)


def test_a_lease_keeps_others_out(sandbox: Sandbox) -> None:
    other = Sandbox.from_name(sandbox.id)
    lease = sandbox.lease(60)
    assert sandbox.lease("1h").expires_at > lease.expires_at
    with pytest.raises(ConflictError):
        other.exec("true")
    assert sandbox.exec("true").ok
    assert Sandbox.from_name(sandbox.id, lease=lease.token).exec("true").ok
    with sandbox.spawn_child() as child:
        assert child.exec("true").ok
    sandbox.release()
    assert other.exec("true").ok


def test_an_exposed_port_answers(sandbox: Sandbox) -> None:
    sandbox.write_file("index.html", "served")
    sandbox.start_process("python3 -um http.server 8000 -b 127.0.0.1").wait(until="Serving")
    url = sandbox.expose_port(8000)
    assert httpx.get(url, trust_env=False, follow_redirects=True).text == "served"
    assert sandbox.refresh().ports == {8000: url}
    sandbox.close_port(8000)
    assert sandbox.refresh().ports == {}


def test_logs_have_the_past_and_follow(sandbox: Sandbox) -> None:
    sandbox.exec("echo", "one\u2028line")
    with closing(sandbox.logs(follow=True, since="1h")) as logs:
        texts = (entry.text for entry in logs if entry.stream == "stdout")
        assert next(texts) == "one\u2028line\n"
        sandbox.exec("echo later")
        assert next(texts) == "later\n"
    assert next(sandbox.logs()).type == "sandbox.created"
    assert list(sandbox.logs(since=datetime.now(timezone.utc) + timedelta(days=1))) == []


def test_a_client_has_its_own_token_and_namespace(sandbox: Sandbox) -> None:
    with Client(namespace="other") as client:
        assert Sandbox.list(client=client) == []
    with Client(token="wrong") as client, pytest.raises(DeniedError):
        Sandbox.list(client=client)


@pytest.mark.parametrize("tail", ["/", "/usage", "/../..", "?", "#", ";x", "%20", "%2Fusage"])
def test_a_name_stays_data(sandbox: Sandbox, tail: str) -> None:
    with pytest.raises((NotFoundError, InvalidArgumentError)):
        Sandbox.from_name(sandbox.id + tail)
