"""Gives a sandbox the variables and the certificates of its new owner."""

from __future__ import annotations

from . import code, temporaries, wire
from .errors import RefusalError
from .guest import Guest
from .languages import BUILT_IN, key_of, language_of
from .link import Stream
from .loop import until

_JAVA_OPTIONS = "JAVA_TOOL_OPTIONS"
_READ_AT_START = ("PYTHON", "LD_", "LANG", "LC_", "TZ", "HOME", "MALLOC_", "GLIBC_")


async def set_environment(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    if not guest.has_owner:
        guest.has_owner = True
        temporaries.remove_abandoned()
    guest.is_durable = bool(request.get("durable"))
    guest.is_logged = bool(request.get("logged"))
    if "root_refusal" in request:
        await _set_root(guest, request["root_refusal"])
    if "account" in request:
        await _use_account(guest, request["account"])
    if "authorities" in request:
        from .authorities import install

        options = {**guest.environment, **request["env"]}.get(_JAVA_OPTIONS, "")
        request["env"][_JAVA_OPTIONS] = install(request["bundle"], request["authorities"], options)
    if "writable" in request:
        await _limit_writes(guest, request["writable"])
    env = {
        name: text for name, text in request["env"].items() if guest.environment.get(name) != text
    }
    guest.environment.update(env)
    for key, interpreter in list(guest.interpreters.items()) if env else []:
        language = key.partition(":")[0]
        if interpreter.process.ended():
            continue
        if not interpreter.used and language == "javascript":
            await code.stop(guest, key)  # Node reads many variables only at its start.
        elif not interpreter.used and any(name.startswith(_READ_AT_START) for name in env):
            await code.restart(guest, key)
        else:
            await _give(guest, stream, key, dict(env))
    return {}


async def run_code_with_env(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """The variables hold for this one cell, and then have the sandbox's values again."""
    key = key_of(request)
    if language_of(key) not in BUILT_IN:
        raise RefusalError("unsupported", "A Jupyter kernel takes no env. Set it in the code.")
    await code.claim_and_release(guest, key, request.get("cwd"))
    await _give(guest, stream, key, request["env"])
    try:
        return await code.run_code(guest, stream, request)
    finally:
        if key in guest.interpreters:
            former = {name: guest.environment.get(name) for name in request["env"]}
            stream.cancelled, was_cancelled = False, stream.cancelled  # Or bash would skip it.
            await _give(guest, stream, key, former)
            stream.cancelled = was_cancelled


async def _give(guest: Guest, stream: Stream, key: str, env: dict[str, str | None]) -> None:
    """None removes a variable."""
    language, _, context = key.partition(":")
    if language != "bash":
        await code.ask(guest, key, {"action": "environment", "env": env})
        return
    lines = [
        f"unset {_quoted(name)}" if text is None else f"export {_quoted(f'{name}={text}')}"
        for name, text in env.items()
    ]
    cell = {"language": language, "context": context, "code": "\n".join(lines)}
    await code.run_code(guest, stream, cell)


async def _use_account(guest: Guest, name: str) -> None:
    before = guest.user.name
    guest.use_account(name)
    for key, interpreter in list(guest.interpreters.items()):
        if before != guest.user.name and not interpreter.used:
            await code.stop(guest, key)  # It has the old HOME and working folder.


async def _set_root(guest: Guest, refusal: str) -> None:
    """Applies the owner's root policy, which a pooled or cloned machine may not match."""
    was_refused, guest.root_refusal = bool(guest.root_refusal), refusal
    if bool(refusal) == was_refused:
        return
    before = guest.user.uid
    guest.use_default_user()
    if guest.user.uid != before:
        for key in list(guest.interpreters):
            await code.restart(guest, key)
    if refusal:
        await guest.processes.kill_other_users()


async def _limit_writes(guest: Guest, folders: list[str]) -> None:
    """Processes that already run have no such limit, so they are ended."""
    from .write_limit import WriteLimit

    if not guest.processes.write_limit or guest.processes.write_limit.names != folders:
        guest.processes.write_limit = WriteLimit(guest.workspace, folders)
        await guest.processes.kill(None)
        ended = [one.process.ended for one in guest.interpreters.values()]
        await until(lambda: all(has_ended() for has_ended in ended), guest.patience)
        for key, interpreter in list(guest.interpreters.items()):
            if not interpreter.used:  # The others stay, so that their next cell reports the loss.
                await code.stop(guest, key)


def _quoted(word: str) -> str:
    return "'" + word.replace("'", "'\\''") + "'"
