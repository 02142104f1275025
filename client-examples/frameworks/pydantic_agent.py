"""A Pydantic AI agent with a shell in a sandbox. Usage: pydantic_agent.py MODEL TASK"""

import asyncio
import sys

from pydantic_ai import Agent, RunContext
from pydantic_ai.models import Model

from agentic_sandbox.adapters.pydantic_ai import PydanticAIWorkspace


async def shell(context: RunContext[object], command: str) -> str:
    """Runs a bash command line."""
    result = await context.workspace.run(command, shell=True, timeout=60)
    return f"{result.stdout}{result.stderr}exit code {result.exit_code}"


async def work(model: str | Model, task: str) -> str:
    workspace = PydanticAIWorkspace()
    try:
        return (await Agent(model, tools=[shell]).run(task, workspace=workspace)).output
    finally:
        await workspace.delete()


if __name__ == "__main__":
    print(asyncio.run(work(*sys.argv[1:])))
