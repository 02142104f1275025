"""Runs the LangGraph example with a scripted model in place of a real one."""

import asyncio
import json
import os
import sys

from agent import chat
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class ScriptedModel(BaseChatModel):
    """Takes each message as the arguments of run_code, then quotes the tool's text as JSON."""

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        last = messages[-1]
        if isinstance(last, ToolMessage):
            reply = AIMessage(json.dumps(last.text))
        else:
            call = {"id": str(len(messages)), "name": "run_code", "args": json.loads(last.text)}
            reply = AIMessage("", tool_calls=[call])
        return ChatResult(generations=[ChatGeneration(message=reply)])


asyncio.run(chat(sys.argv[1], os.environ["AGENTIC_SANDBOX_TOKEN"], ScriptedModel()))
