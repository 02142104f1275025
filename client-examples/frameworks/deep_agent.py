"""A Deep Agent whose files and commands are in a sandbox. Usage: deep_agent.py MODEL TASK"""

import sys

from deepagents import create_deep_agent
from langchain_core.language_models import BaseChatModel

from agentic_sandbox import Sandbox
from agentic_sandbox.adapters.deepagents import DeepAgentsBackend


def work(model: str | BaseChatModel, task: str) -> list[str]:
    """Gives the conversation's texts."""
    with Sandbox.create() as sandbox:
        agent = create_deep_agent(model, backend=DeepAgentsBackend(sandbox))
        state = agent.invoke({"messages": [{"role": "user", "content": task}]})
    return [message.text for message in state["messages"]]


if __name__ == "__main__":
    print(work(*sys.argv[1:])[-1])
