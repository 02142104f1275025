import pytest
from langchain_tests import integration_tests

from agentic_sandbox import Sandbox
from agentic_sandbox.adapters.deepagents import DeepAgentsBackend

pytestmark = pytest.mark.anyio

# The suite predates deepagents 0.7, whose protocol says that a write replaces a file, and that
# glob gives the absolute paths of files only. BaseSandbox does that, and these expect the opposite.
OUTDATED = {
    "test_glob",
    "test_glob_basic_pattern",
    "test_glob_hidden_files_explicitly",
    "test_glob_with_character_class",
    "test_glob_with_directories",
    "test_glob_with_question_mark",
    "test_write_existing_file_fails",
}


@pytest.fixture(autouse=True)
def expect_outdated_to_fail(request):
    if request.node.name in OUTDATED:
        reason = "it contradicts deepagents 0.7"
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))


class TestDeepAgents(integration_tests.SandboxIntegrationTests):
    @pytest.fixture(scope="class")
    def sandbox(self):
        with Sandbox.create() as sandbox:
            yield DeepAgentsBackend(sandbox)
