import os
from collections.abc import Iterator
from pathlib import Path
from threading import Thread

import pytest

from agentic_sandbox import Sandbox
from real_server import LAUNCHER, serving
from scripted_server import ScriptedServer


@pytest.fixture(scope="session", autouse=True)
def no_other_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """No test may find the developer's own server."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("AGENTIC_SANDBOX_URL", "AGENTIC_SANDBOX_TOKEN", "SANDBOX_API_URL"):
            patch.delenv(name, raising=False)
        patch.setenv("AGENTIC_SANDBOX_STATE_DIR", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def server(no_other_server: None) -> Iterator[None]:
    """Is found as a user's would be, through the state folder."""
    programs = LAUNCHER.parents[1] / ".tools" / "stdio-servers"
    flags = ["--allow-host", "github.com", "--mount", f"{programs}:/programs"]
    with serving(Path(os.environ["AGENTIC_SANDBOX_STATE_DIR"]), *flags):
        yield


@pytest.fixture
def sandbox(server: None) -> Iterator[Sandbox]:
    with Sandbox.create() as made:
        yield made


@pytest.fixture
def scripted(monkeypatch: pytest.MonkeyPatch) -> Iterator[ScriptedServer]:
    with ScriptedServer() as made:
        Thread(target=made.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("AGENTIC_SANDBOX_URL", made.url)
        yield made
        made.shutdown()
