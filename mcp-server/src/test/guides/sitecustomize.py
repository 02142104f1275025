"""Gives the data analysis guide a model that plays the part of a real one."""

import langchain.chat_models
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

CALLS = [
    ("run_code", {"code": "import pandas; sales = pandas.read_csv('/data/sales.csv')"}),
    ("run_code", {"code": "sales.groupby('region').sum().plot.bar().figure.savefig('sales.png')"}),
    ("read_file", {"path": "sales.png", "save": True}),
]


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, *_, **__):
        return self


def init_chat_model(_):
    steps = [
        AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": str(index)}])
        for index, (name, arguments) in enumerate(CALLS)
    ]
    return ScriptedModel(messages=iter([*steps, AIMessage("Done.")]))


langchain.chat_models.init_chat_model = init_chat_model
