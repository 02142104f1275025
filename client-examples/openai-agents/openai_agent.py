"""An OpenAI Agents SDK agent with a shell in a sandbox, through that SDK's own E2B client.

pip install 'openai-agents[e2b]'
agentic-sandbox serve --e2b --root allow &
eval "$(agentic-sandbox config e2b)"
python openai_agent.py MODEL TASK
"""

import asyncio
import os
import sys

from agents import Model, RunConfig, Runner
from agents.extensions.sandbox.e2b import E2BSandboxClient, E2BSandboxClientOptions
from agents.sandbox import SandboxAgent, SandboxRunConfig
from agents.sandbox.capabilities import Shell


async def work(model: str | Model, task: str) -> str:
    agent = SandboxAgent(name="Engineer", model=model, capabilities=[Shell()])
    sandbox = SandboxRunConfig(
        client=E2BSandboxClient(), options=E2BSandboxClientOptions(sandbox_type="e2b")
    )
    result = await Runner.run(agent, task, run_config=RunConfig(sandbox=sandbox))
    return str(result.final_output)


if __name__ == "__main__":
    if not {"E2B_API_URL", "E2B_SANDBOX_URL"} <= os.environ.keys():
        sys.exit("Set E2B_API_URL and E2B_SANDBOX_URL, or the SDK will call E2B's cloud.")
    print(asyncio.run(work(*sys.argv[1:])))
