"""Commands and code whose output is streamed."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing

from . import _io
from ._api import STREAM_PATIENCE, Api, Request
from ._errors import InvalidArgumentError, UnreachableError
from ._models import Json, Result, decode_result

Command = str | Sequence[str]
OnText = Callable[[str], object] | None


def command_of(words: tuple[Command, ...]) -> str | list[str]:
    if len(words) == 1:
        return words[0] if isinstance(words[0], str) else list(words[0])
    arguments = [word for word in words if isinstance(word, str)]
    if not words or len(arguments) < len(words):
        raise InvalidArgumentError("A command is one bash line, several strings or one list.")
    return arguments


def events(api: Api, route: str, body: Json) -> AsyncGenerator[tuple[str, Json], None]:
    """Yields a run's events. Closing the generator kills the command or code."""
    accept = {"Accept": "text/event-stream"}
    return api.events(
        Request("POST", (route,), body=body, headers=accept, patience=STREAM_PATIENCE)
    )


async def run(
    api: Api,
    route: str,
    body: Json,
    on_stdout: OnText = None,
    on_stderr: OnText = None,
    capture: bool = True,
) -> Result:
    callbacks = {"stdout": on_stdout, "stderr": on_stderr}
    pieces: dict[str, list[str]] = {name: [] for name in callbacks}
    result = None
    async with aclosing(events(api, route, body)) as stream:
        # Reads to the end of the stream, so that the connection can be reused.
        async for name, data in stream:
            if name == "result":
                result = data
            elif name in callbacks:
                if capture:
                    pieces[name].append(data["text"])
                await _io.notify(callbacks[name], data["text"])
    if result is None:
        raise UnreachableError("The server ended the stream before the result.")
    for name, texts in pieces.items():
        if texts:
            result[name] = "".join(texts)
            # `truncated` describes the server's copy of this output, not the streamed text.
            if result.pop(f"{name}_file", None):
                result["truncated"] = False
    return decode_result(result)
