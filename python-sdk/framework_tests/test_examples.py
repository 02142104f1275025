"""The examples in client-examples/frameworks, each with a scripted model that runs one command."""

import asyncio

import deep_agent
import inspect_ai
import inspect_task
import pydantic_agent
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

import agentic_sandbox.adapters.inspect_ai  # noqa: F401 - An installed SDK has an entry point.
from agentic_sandbox import Sandbox

COMMAND = {"command": "echo $USER $((6 * 7))"}


def test_deep_agent():
    class Scripted(GenericFakeChatModel):
        def bind_tools(self, *_, **__):
            return self

    call = AIMessage("", tool_calls=[{"name": "execute", "args": COMMAND, "id": "1"}])

    texts = deep_agent.work(Scripted(messages=iter([call, AIMessage("done")])), "Go.")

    assert texts[-2].startswith("sandbox 42\n")


def test_pydantic_agent():
    def answer(messages, _):
        if len(messages) == 1:
            return ModelResponse([ToolCallPart("shell", COMMAND)])
        return ModelResponse([TextPart(messages[-1].parts[0].content)])

    output = asyncio.run(pydantic_agent.work(FunctionModel(answer), "Go."))

    assert output == "sandbox 42\nexit code 0"


def test_inspect_task(tmp_path):
    def answer(messages, *_):
        if messages[-1].role == "tool":
            output = ModelOutput.from_content("mock", messages[-1].text)
        else:
            output = ModelOutput.for_tool_call("mock", "bash", {"command": "wc -l < data.txt"})
        output.usage = ModelUsage()  # Otherwise the mock would download a tokenizer.
        return output

    model = get_model("mockllm/model", custom_outputs=answer)
    before = len(Sandbox.list())

    [log] = inspect_ai.eval(
        inspect_task.count_lines(), model, log_dir=str(tmp_path), display="none"
    )

    assert log.error is None
    assert log.results.scores[0].metrics["accuracy"].value == 1
    assert len(Sandbox.list()) == before
