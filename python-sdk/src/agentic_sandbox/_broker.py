"""Runs the messaging relay, either in this process or in a sandbox through exec."""

from __future__ import annotations

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from importlib import resources

from . import _io, _relay, _runs
from ._api import Api
from ._errors import MessagingError
from ._models import Json


async def on_loopback(order: Json) -> AsyncGenerator[Json, None]:
    answers = _relay.answers(order)
    try:
        while (answer := await _io.offload(lambda: next(answers, None))) is not None:
            yield answer
    finally:
        # After a cancellation a thread is still in the generator, which closes when it is freed.
        with suppress(ValueError):
            answers.close()


async def through_exec(api: Api, order: Json) -> AsyncGenerator[Json, None]:
    """Uses exec, as a background process truncates output and would outlive this program."""
    source = resources.files(__package__).joinpath("_relay.py").read_text()
    # Runs in /, so that Python imports no file from the workspace.
    body = {"command": ["python3", "-c", source], "stdin": json.dumps(order), "cwd": "/"}
    line = ""
    reason = "The server ended the stream."
    async with aclosing(_runs.events(api, "exec", body)) as events:
        async for name, data in events:
            if name == "stdout":
                *whole, line = (line + data["text"]).split("\n")
                for answer in whole:
                    yield json.loads(answer)
            elif name == "result":
                reason = data["stderr"]
                if data["timed_out"]:
                    reason = "It reached the server's --max-timeout."
            else:
                yield {}
    raise MessagingError(f"The relay in the sandbox ended. {reason}".rstrip())
