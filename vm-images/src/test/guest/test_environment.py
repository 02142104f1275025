import subprocess
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import AsyncMock, Mock

import pytest

from sandbox_agent import environment


@pytest.fixture
def code(monkeypatch: pytest.MonkeyPatch) -> AsyncMock:
    """Records what the interpreters are told."""
    recorder = AsyncMock()
    monkeypatch.setattr(environment, "code", recorder)
    return recorder


def set_environment(language: str, used: bool, **request: object) -> Any:
    guest: Any = SimpleNamespace(
        environment={"SAME": "1"},
        interpreters={language: SimpleNamespace(used=used, process=Mock(ended=lambda: False))},
        has_owner=True,
    )
    with pytest.raises(StopIteration):
        environment.set_environment(guest, AsyncMock(), request).send(None)
    return guest


def test_a_running_interpreter_gets_only_what_changed(code: AsyncMock) -> None:
    guest = set_environment("python", used=False, env={"SAME": "1", "NEW": "2"})

    assert guest.environment == {"SAME": "1", "NEW": "2"}
    code.ask.assert_awaited_once_with(
        guest, "python", {"action": "environment", "env": {"NEW": "2"}}
    )


@pytest.mark.parametrize("used", [False, True])
def test_only_an_unused_interpreter_restarts_for_a_variable_that_is_read_at_start(
    code: AsyncMock, used: bool
) -> None:
    set_environment("python", used, env={"PYTHONPATH": "/own"})

    assert (code.restart.await_count, code.ask.await_count) == ((0, 1) if used else (1, 0))


def test_bash_gets_a_value_as_it_is(code: AsyncMock) -> None:
    value = 'it\'s $(echo no) \\ `echo no`\n"two"'
    set_environment("bash", used=True, env={"ODD": value})

    script = code.run_code.await_args.args[2]["code"] + '; printf %s "$ODD"'

    assert subprocess.check_output(["bash", "-c", script], text=True) == value


def test_the_bundle_ends_with_the_given_authorities(code: AsyncMock, tmp_path: Path) -> None:
    bundle = tmp_path / "new" / "bundle.pem"

    set_environment("python", used=True, env={}, bundle=str(bundle), authorities="OWN")

    assert bundle.read_bytes().splitlines()[-1] == b"OWN"
    assert list(code.ask.call_args.args[2]["env"]) == ["JAVA_TOOL_OPTIONS"]


def test_temporaries_are_removed_only_for_the_first_owner(
    code: AsyncMock, monkeypatch: pytest.MonkeyPatch
) -> None:
    temporaries = Mock()
    monkeypatch.setattr(environment, "temporaries", temporaries)
    guest: Any = SimpleNamespace(environment={}, interpreters={}, has_owner=False)

    for _ in range(2):
        with pytest.raises(StopIteration):
            environment.set_environment(guest, AsyncMock(), {"env": {}}).send(None)

    temporaries.remove_abandoned.assert_called_once_with()
