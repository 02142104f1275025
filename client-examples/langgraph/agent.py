"""A LangGraph agent that gives each conversation a sandbox of its own, over SSE.

Usage: AGENTIC_SANDBOX_TOKEN=... python agent.py http://127.0.0.1:PORT PROVIDER:MODEL
Each line of input is `CONVERSATION: MESSAGE`.
"""

import asyncio
import os
import sys
from urllib.parse import urlencode

from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage
from langchain_core.tools import BaseTool
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.sessions import SSEConnection
from langgraph.checkpoint.memory import InMemorySaver


async def sandbox_tools(server: str, token: str, conversation: str) -> list[BaseTool]:
    # The adapter opens a new MCP session for every call, which alone would mean a new sandbox
    # each time. A namespace has one lasting default sandbox, and hides those of other namespaces.
    connection: SSEConnection = {
        "transport": "sse",
        "url": f"{server}/sse?{urlencode({'namespace': conversation})}",
        "headers": {"Authorization": f"Bearer {token}"},
    }
    return await MultiServerMCPClient({"sandbox": connection}).get_tools()


async def chat(server: str, token: str, model: BaseChatModel) -> None:
    history = InMemorySaver()
    while line := await asyncio.to_thread(sys.stdin.readline):
        conversation, _, message = (part.strip() for part in line.partition(":"))
        if not conversation or not message:
            print("Write CONVERSATION: MESSAGE", file=sys.stderr)
            continue
        tools = await sandbox_tools(server, token, conversation)
        agent = create_agent(model, tools, checkpointer=history)
        state = await agent.ainvoke(
            {"messages": [HumanMessage(message)]}, {"configurable": {"thread_id": conversation}}
        )
        print(f"{conversation}: {state['messages'][-1].text}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 3 or "AGENTIC_SANDBOX_TOKEN" not in os.environ:
        sys.exit(__doc__)
    _, server, model_name = sys.argv
    asyncio.run(chat(server, os.environ["AGENTIC_SANDBOX_TOKEN"], init_chat_model(model_name)))
