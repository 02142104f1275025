"""Prepares a sandbox for being copied, and mends what a copy shares with its siblings."""

from __future__ import annotations

import os
import time

from . import code, operations, wire
from .guest import Guest
from .link import Stream

_DAY = 86400


async def prepare_template(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """Does once what every clone would otherwise do for itself."""
    operations.load_all()
    await code.warm_up(guest, stream, request)
    return await resume(guest, stream, request)


async def resume(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """A clone's request carries entropy. The original needs only its clock."""
    offset = request["time"] - time.monotonic()
    try:
        if "entropy" in request:
            if guest.is_vm:
                from .vm import reseed_kernel

                reseed_kernel(bytes.fromhex(request["entropy"]))
            if "javascript" in guest.interpreters:
                # Node offers no way to reseed OpenSSL, which does so itself when the clock jumps.
                _set_clock(guest, offset + _DAY)
            await _reseed_interpreters(guest, stream)
    finally:
        _set_clock(guest, offset)
    return {}


async def save_variables(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """Where there are no snapshots. Says what else is running, since that stays behind."""
    used = [
        name for name, one in guest.interpreters.items() if one.used and not one.process.ended()
    ]
    others = [f"the {name} interpreter" for name in used if name != "python"]
    others += [f"process {name}" for name, job in guest.jobs.items() if not job.process.ended()]
    if "python" not in used:
        return {"left": others}
    reply = await code.ask(guest, "python", {**request, "action": "save"}, request["timeout"])
    return {**reply, "saved": "failure" not in reply, "left": reply.get("left", []) + others}


async def load_variables(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    reply = await code.ask(guest, "python", {**request, "action": "load"}, request["timeout"])
    guest.interpreters["python"].used = True
    return reply


async def remove_file(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    if os.path.lexists(request["path"]):
        os.unlink(request["path"])
    return {}


async def sync(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    os.sync()
    for folder in request.get("freeze", []):
        from .vm import freeze

        freeze(folder)
    return {}


def _set_clock(guest: Guest, offset: float) -> None:
    if guest.is_vm:
        time.clock_settime(time.CLOCK_REALTIME, offset + time.monotonic())


async def _reseed_interpreters(guest: Guest, stream: Stream) -> None:
    for language, interpreter in list(guest.interpreters.items()):
        if interpreter.process.ended():
            continue
        if language == "bash":
            seed = int.from_bytes(os.urandom(4), "big")
            await code.run_code(guest, stream, {"language": language, "code": f"RANDOM={seed}"})
        else:
            await code.ask(guest, language, {"action": "reseed"})
