import pytest
from pydantic_ai.workspaces import conformance

from agentic_sandbox.adapters.pydantic_ai import PydanticAIWorkspace


class TestPydanticAI(conformance.WorkspaceBackendSuite):
    @pytest.fixture
    async def fresh_backend(self):
        made = []

        def make():
            made.append(PydanticAIWorkspace())
            return made[-1]

        yield make
        for workspace in made:
            await workspace.delete()

    @pytest.fixture
    def backend(self, fresh_backend):
        return fresh_backend()

    @pytest.fixture
    def attach_backend(self):
        return PydanticAIWorkspace

    @pytest.fixture
    def destroy_environment(self):
        return PydanticAIWorkspace.delete
