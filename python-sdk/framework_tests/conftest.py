"""The frameworks' own published suites, against a real server."""

import pytest

from real_server import serving


@pytest.fixture(scope="session", autouse=True)
def server(tmp_path_factory):
    state = tmp_path_factory.mktemp("state")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("AGENTIC_SANDBOX_URL", "AGENTIC_SANDBOX_TOKEN", "SANDBOX_API_URL"):
            patch.delenv(name, raising=False)
        patch.setenv("AGENTIC_SANDBOX_STATE_DIR", str(state))
        patch.setenv("LANGSMITH_TRACING", "false")
        with serving(state, "--root", "allow"):
            yield


@pytest.fixture
def anyio_backend():
    return "asyncio"
