"""Prepares a sandbox for cloning, and resets the state that clones would otherwise share."""

from __future__ import annotations

import os
import time

from . import change_stream, code, operations, wire
from .guest import Guest
from .languages import language_of
from .link import Stream

_DAY = 86400
# After the path of the default context's variables: a folder with those of the named contexts.
_CONTEXTS = "-contexts"


async def prepare_template(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """Does once what every clone would otherwise do for itself."""
    operations.load_all()
    await code.warm_up(guest, stream, request)
    return await resume(guest, stream, request)


async def resume(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """Sets the clock after a snapshot. A clone's request also carries fresh entropy."""
    offset = request["time"] - time.monotonic()
    try:
        if "entropy" in request:
            if guest.is_vm:
                from .vm import reseed_kernel

                reseed_kernel(bytes.fromhex(request["entropy"]))
            if "javascript" in map(language_of, guest.interpreters):
                # Node offers no way to reseed OpenSSL, which does so itself when the clock jumps.
                _set_clock(guest, offset + _DAY)
            await _reseed_interpreters(guest, stream)
    finally:
        _set_clock(guest, offset)
    return {}


async def save_variables(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """Saves variables where there are no snapshots, and reports processes that are not saved."""
    used = [
        name for name, one in guest.interpreters.items() if one.used and not one.process.ended()
    ]
    pythons = [key for key in used if language_of(key) == "python"]
    others = [f"the {key} interpreter" for key in used if key not in pythons]
    others += [f"process {name}" for name, job in guest.jobs.items() if not job.process.ended()]
    path, left = request["path"], []
    await remove_file(guest, stream, request)
    reply: wire.Json = {}
    modules: list[str] = []
    for key in sorted({"python", *pythons}) if pythons else []:
        context = key.partition(":")[2]
        own = {"action": "save", "path": f"{path}{_CONTEXTS}/{context}" if context else path}
        own["modules"] = request["modules"]
        reply = await code.ask(guest, key, own, request["timeout"])
        if "failure" in reply:
            await remove_file(guest, stream, request)
            break
        modules = modules if context else reply.get("modules", [])
        left += _left_in(context, reply)
    folder = os.path.dirname(path)
    paths = [f"{folder}/{name}" for name in os.listdir(folder)] if os.path.isdir(folder) else []
    return {
        **reply,
        "saved": bool(pythons) and "failure" not in reply,
        "left": left + others,
        "modules": modules,
        "has_other_files": any(one not in (path, guest.output_folder) for one in paths),
    }


async def load_variables(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    folder, left = request["path"] + _CONTEXTS, []
    for context in ["", *(sorted(os.listdir(folder)) if os.path.isdir(folder) else [])]:
        key = f"python:{context}" if context else "python"
        own = {"action": "load", "path": f"{folder}/{context}" if context else request["path"]}
        reply = await code.ask(guest, key, own, request["timeout"])
        if reply.get("is_outdated"):  # See the runner's preloaded.py.
            await code.restart(guest, key)
            reply = await code.ask(guest, key, own, request["timeout"])
        if "failure" in reply:
            await code.restart(guest, key)
            if not context:
                return reply
            left.append(f"the {key} interpreter ({reply['failure']})")
        else:
            guest.interpreters[key].used = True
            left += _left_in(context, reply)
    await remove_file(guest, stream, request)
    return {"left": left}


async def remove_file(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """Removes saved variables."""
    for path in (request["path"], request["path"] + _CONTEXTS):
        change_stream.remove(path)
    return {}


async def sync(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    os.sync()
    for folder in request.get("freeze", []):
        from .vm import freeze

        freeze(folder)
    return {}


def _left_in(context: str, reply: wire.Json) -> list[str]:
    return [f"{name} in {context}" if context else name for name in reply.get("left", [])]


def _set_clock(guest: Guest, offset: float) -> None:
    if guest.is_vm:
        time.clock_settime(time.CLOCK_REALTIME, offset + time.monotonic())


async def _reseed_interpreters(guest: Guest, stream: Stream) -> None:
    for key, interpreter in list(guest.interpreters.items()):
        if interpreter.process.ended():
            continue
        language, _, context = key.partition(":")
        if language == "bash":
            seed = int.from_bytes(os.urandom(4), "big")
            cell = {"language": language, "context": context, "code": f"RANDOM={seed}"}
            await code.run_code(guest, stream, cell)
        else:
            await code.ask(guest, key, {"action": "reseed"})
