import asyncio

import openai_agent
from agents import set_tracing_disabled
from agents.testing.model import ScriptedModel, assistant_message, function_call


def test_the_example_runs_a_command():
    set_tracing_disabled(True)
    call = function_call("exec_command", {"cmd": "echo $USER $((6 * 7))"}, call_id="1")
    model = ScriptedModel([[call], [assistant_message("done")]])

    assert asyncio.run(openai_agent.work(model, "Go.")) == "done"
    assert "user 42" in model.calls[-1].input[-1]["output"]
