"""Gives a sandbox the variables and the certificates of its new owner."""

from __future__ import annotations

from . import code, temporaries, wire
from .guest import Guest
from .link import Stream
from .loop import until
from .output import Backlog

_JAVA_OPTIONS = "JAVA_TOOL_OPTIONS"
_READ_AT_START = ("PYTHON", "LD_", "LANG", "LC_", "TZ", "HOME", "MALLOC_", "GLIBC_")


async def set_environment(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    if not guest.has_owner:
        guest.has_owner = True
        temporaries.remove_abandoned()
    guest.is_durable = bool(request.get("durable"))
    kinds = (wire.DATA, wire.ERROR_DATA) if request.get("logged") else ()
    guest.unlogged = {kind: Backlog() for kind in kinds}
    if "root_refusal" in request:
        await _set_root(guest, request["root_refusal"])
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
        language, _, context = key.partition(":")
        if interpreter.process.ended():
            continue
        if not interpreter.used and language == "javascript":
            await code.stop(guest, key)  # Node reads many variables only at its start.
        elif not interpreter.used and any(name.startswith(_READ_AT_START) for name in env):
            await code.restart(guest, key)
        elif language == "bash":
            words = " ".join(_quoted(f"{name}={text}") for name, text in env.items())
            cell = {"language": language, "context": context, "code": f"export {words}"}
            await code.run_code(guest, stream, cell)
        else:
            await code.ask(guest, key, {"action": "environment", "env": env})
    return {}


async def _set_root(guest: Guest, refusal: str) -> None:
    """A pooled machine, or a copy of another's memory, may have more or less than its owner."""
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
