import pytest
from inspect_ai.util._sandbox.self_check import *  # noqa: F403

from agentic_sandbox.adapters.inspect_ai import InspectSandbox

pytestmark = pytest.mark.anyio


@pytest.fixture
async def sandbox_env():
    environments = await InspectSandbox.sample_init("check", None, {})
    yield environments["default"]
    await InspectSandbox.sample_cleanup("check", None, environments, interrupted=False)
