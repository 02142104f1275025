"""Where requests and tokens go, and which requests are sent again."""

import asyncio
import io
from pathlib import Path

import pytest

from agentic_sandbox import (
    AsyncSandbox,
    Client,
    InvalidArgumentError,
    QuotaExceededError,
    Sandbox,
    SandboxError,
    StartError,
    UnreachableError,
)
from scripted_server import HANG_UP, SANDBOX, Answer, ScriptedServer

FULL = {"error": {"code": "quota_exceeded", "message": "Full."}}
THROTTLED = Answer(429, FULL, {"Retry-After": "0"})


def sandbox_then(scripted: ScriptedServer, *answers: Answer) -> Sandbox:
    scripted.answers += [Answer(body=SANDBOX), *answers]
    sandbox = Sandbox.from_name("any")
    scripted.seen.clear()
    return sandbox


def token_sent(scripted: ScriptedServer) -> str | None:
    scripted.answers.append(Answer(body={"sandboxes": []}))
    Sandbox.list()
    return scripted.seen[-1].headers.get("Authorization")


def test_a_page_gives_the_cursor_of_the_next(scripted: ScriptedServer) -> None:
    scripted.answers += [
        Answer(body={"sandboxes": [SANDBOX], "next_cursor": "c1"}),
        Answer(body={"sandboxes": []}),
    ]
    first = Sandbox.page({"a": "b"}, limit=1)
    last = Sandbox.page(cursor=first.next_cursor)
    assert [(type(one), one.id) for one in first.sandboxes] == [(Sandbox, "sb_1")]
    assert (last.sandboxes, last.next_cursor) == ([], None)
    assert [seen.target for seen in scripted.seen] == [
        "GET /api/v1/sandboxes?label=a%3Db&limit=1",
        "GET /api/v1/sandboxes?cursor=c1",
    ]


def test_the_state_folders_token_goes_only_to_its_server(
    scripted: ScriptedServer, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    state = tmp_path / "agentic-sandbox"
    state.mkdir()
    monkeypatch.delenv("AGENTIC_SANDBOX_STATE_DIR")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    (state / "token").write_text("kept\n")
    (state / "url").write_text(f"{scripted.url}/another\n")
    assert token_sent(scripted) is None
    (state / "url").write_text(f"{scripted.url}\n")
    assert token_sent(scripted) == "Bearer kept"
    monkeypatch.setenv("AGENTIC_SANDBOX_TOKEN", "given")
    assert token_sent(scripted) == "Bearer given"
    monkeypatch.delenv("AGENTIC_SANDBOX_URL")
    monkeypatch.setenv("SANDBOX_API_URL", scripted.url)
    assert token_sent(scripted) is None
    monkeypatch.delenv("SANDBOX_API_URL")
    (state / "url").unlink()
    with pytest.raises(UnreachableError, match="No server runs"):
        Client()


def test_loopback_meets_no_proxy(scripted: ScriptedServer, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("http_proxy", scripted.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    token_sent(scripted)
    assert scripted.seen[0].target == "GET /api/v1/sandboxes"


def test_a_malformed_token_is_not_shown(scripted: ScriptedServer) -> None:
    with pytest.raises(InvalidArgumentError) as raised:
        Client(token="secret\nmore")
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_create_is_sent_again_with_its_key(scripted: ScriptedServer, is_async: bool) -> None:
    scripted.answers += [HANG_UP, THROTTLED, Answer(502, b"Bad Gateway"), Answer(201, SANDBOX)]
    made = asyncio.run(AsyncSandbox.create()) if is_async else Sandbox.create()
    assert made.id == "sb_1"
    assert len({seen.headers["Idempotency-Key"] for seen in scripted.seen}) == 1


@pytest.mark.parametrize(
    "failure", [HANG_UP, Answer(502, b""), Answer(body=b'event: stdout\ndata: {"text": "x"}\n\n')]
)
def test_a_command_that_may_have_run_is_not(scripted: ScriptedServer, failure: Answer) -> None:
    with pytest.raises(UnreachableError):
        sandbox_then(scripted, failure).exec("true")
    assert len(scripted.seen) == 1


def test_a_full_quota_is_not_waited_for(scripted: ScriptedServer) -> None:
    scripted.answers.append(Answer(429, FULL))
    with pytest.raises(QuotaExceededError):
        Sandbox.create()


def test_an_upload_is_sent_again_only_if_it_can_be_whole(scripted: ScriptedServer) -> None:
    class Pipe(io.BytesIO):
        def seekable(self) -> bool:
            return False

    sandbox = sandbox_then(scripted, THROTTLED, Answer(), THROTTLED)
    file = io.BytesIO(b"skipped,sent")
    file.seek(8)
    sandbox.upload(file, "f")
    assert [seen.body for seen in scripted.seen] == [b"sent", b"sent"]
    with pytest.raises(QuotaExceededError):
        sandbox.upload(Pipe(b"once"), "f")


def test_a_broken_download_keeps_the_old_file(scripted: ScriptedServer, tmp_path: Path) -> None:
    (tmp_path / "f").write_text("old")
    sandbox = sandbox_then(scripted, Answer(body=b"half", headers={"Content-Length": "8"}))
    with pytest.raises(UnreachableError):
        sandbox.download("f", tmp_path / "f")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_failed_start_says_why(scripted: ScriptedServer) -> None:
    failed = Answer(body={"state": "failed", "ready": False, "error": "No room."})
    with pytest.raises(StartError, match="No room"):
        sandbox_then(scripted, failed).wait()


def test_a_newer_servers_code_is_kept(scripted: ScriptedServer) -> None:
    scripted.answers.append(Answer(418, {"error": {"code": "novel", "message": "New."}}))
    with pytest.raises(SandboxError) as raised:
        Sandbox.list()
    assert (raised.value.code, raised.value.status) == ("novel", 418)
