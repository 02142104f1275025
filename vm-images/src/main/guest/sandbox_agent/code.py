"""Runs code in a language's interpreter, which is replaced when it has died."""

from __future__ import annotations

import os

from sandbox_common.quick import signal

from . import operations, wire
from .call import Call
from .errors import RefusalError
from .guest import Guest
from .interpreter import Interpreter
from .languages import (
    BUILT_IN,
    Submission,
    key_of,
    language_of,
    launch,
    launch_first_python,
    launch_job,
    launch_node_early,
    no_kernel,
    node_identity,
)
from .link import Stream
from .loop import until

_START_SECONDS = 20
_MAX_INTERPRETERS = 32


async def ping(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    return {}


async def warm_up(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    if "python" not in guest.interpreters:
        launch_first_python(guest)
    operations.find("accept")  # Every sandbox needs it first, and Python starts meanwhile.
    try:
        interpreter, _ = await _claim(guest, "python")
    except (RefusalError, OSError):
        if guest.preload:
            raise
        return {}  # Commands still work, and a cell will report it.
    interpreter.busy = False
    if modules := guest.preload:
        guest.preload = []
        reply = await ask(
            guest, "python", {"action": "preload", "modules": modules}, _START_SECONDS
        )
        if "failure" in reply:
            raise RefusalError("not_ready", f"--preload failed with {reply['failure']}. Mend that.")
    return {}


async def rehearse(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """Warms up a pooled sandbox: creates the first call's pipes and runs each step once."""
    if guest.default_ports:
        from .network import listen_on

        listen_on(guest, guest.default_ports)
    if request.get("javascript"):
        launch_node_early(guest)
    if "python" not in guest.interpreters:
        return {}
    interpreter, _ = await _claim(guest, "python")
    call = Call(guest, stream, request)
    submission = Submission(
        guest, call, interpreter, {"language": "python", "code": "print(end='')\n0"}
    )
    try:
        interpreter.send(submission.request)
        await until(interpreter.answered, _START_SECONDS * guest.patience)
        interpreter.take_reply()
    finally:
        submission.close()
        interpreter.busy = False
    await call.outcome()
    return await ask(guest, "python", {"action": "recount"})


async def restart(guest: Guest, key: str) -> None:
    """Ends the interpreter once it is free. The next cell starts another."""
    known = guest.interpreters
    await until(lambda: key not in known or not known[key].busy)
    if key in known:
        await stop(guest, key)


async def run_code(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    key = key_of(request)
    if key == "javascript" and (early := guest.early_node):
        guest.early_node = None
        if early != node_identity(guest):
            await restart(guest, key)  # The user has installed another since.
    if request.get("restart"):
        await restart(guest, key)
        if not request["code"].strip():
            return {}
    interpreter, replaced = await _claim(guest, key, request.get("cwd"))
    try:
        if stream.cancelled:
            return {}
        call = Call(guest, stream, request)
        reply = await _run(
            guest,
            call,
            interpreter,
            Submission(guest, call, interpreter, request),
        )
        died = reply is None or interpreter.process.ended()
        if died:
            await stop(guest, key)
            reply = {**(reply or {}), "exit_code": interpreter.process.exit_code}
    finally:
        interpreter.busy = False
    assert reply is not None
    if request.get("bundles"):
        interpreter.cells += 1
        reply["cell"] = interpreter.cells
    outcome = await call.outcome()
    return {**reply, **outcome, "interpreter_died": died, "interpreter_replaced": replaced}


async def claim_and_release(guest: Guest, key: str, folder: str | None) -> None:
    """Starts the interpreter in this folder, unless it runs."""
    if key not in guest.interpreters:
        (await _claim(guest, key, folder))[0].busy = False


async def ask(guest: Guest, key: str, request: wire.Json, timeout: float = 10) -> wire.Json:
    """Sends a control request to the runner, and ends the runner if it does not answer."""
    interpreter, _ = await _claim(guest, key)
    try:
        interpreter.send(wire.encode(request) + b"\n")
        await until(interpreter.answered, timeout * guest.patience)
        reply = interpreter.take_reply()
        if reply is None:
            interpreter.process.send(signal.SIGKILL)
            await until(interpreter.process.ended, guest.patience)
    finally:
        interpreter.busy = False
    return {"failure": "the interpreter ended"} if reply is None else reply


async def run_job(guest: Guest, request: wire.Json, timeout: float = _START_SECONDS) -> wire.Json:
    """Asks a fresh Python, for work that needs the image's packages or could crash."""
    worker = launch_job(guest)
    try:
        await worker.wait_until_ready(_START_SECONDS * guest.patience)
        worker.send(wire.encode(request) + b"\n")
        await until(worker.answered, timeout * guest.patience)
        return worker.take_reply() or {}
    finally:
        worker.process.send(signal.SIGKILL)
        worker.close()


async def _run(
    guest: Guest, call: Call, interpreter: Interpreter, submission: Submission
) -> wire.Json | None:
    try:
        interpreter.used = True
        interpreter.lend_output(call)
        guest.processes.retag(interpreter.process, call.tag)
        interpreter.send(submission.request)
        await call.wait(interpreter.answered)
        await call.stop(interpreter.answered, survivor=interpreter.process)
        return interpreter.take_reply()
    finally:
        interpreter.reclaim_output()
        submission.close()


async def _claim(guest: Guest, key: str, folder: str | None = None) -> tuple[Interpreter, bool]:
    """Returns an idle, ready interpreter, and whether state was lost since the last call."""
    known = guest.interpreters
    await until(lambda: key not in known or not known[key].busy)
    if key in known and known[key].process.ended():
        replaced = known[key].used
        await stop(guest, key)
        return (await _claim(guest, key, folder))[0], replaced
    if key not in known:
        if len(known) >= _MAX_INTERPRETERS:
            raise RefusalError(
                "quota_exceeded",
                f"A sandbox has {_MAX_INTERPRETERS} interpreters at most. "
                "To end one, pass its `context` with `restart` and empty code.",
            )
        known[key] = _launch_in(guest, key, folder)
    interpreter = known[key]
    interpreter.busy = True
    if not interpreter.ready:
        try:
            await interpreter.wait_until_ready(_START_SECONDS * guest.patience)
            if language_of(key) not in BUILT_IN:
                await _start_kernel(guest, interpreter, language_of(key))
        except Exception:
            await stop(guest, key)
            raise
    return interpreter, False


def _launch_in(guest: Guest, key: str, folder: str | None) -> Interpreter:
    usual = guest.workdir
    if folder and not (
        os.path.isdir(guest.resolve(folder)) and os.access(guest.resolve(folder), os.X_OK)
    ):
        message = f"cwd {folder!r} is no folder that the sandbox's user can enter."
        raise RefusalError("invalid_argument", message)
    guest.workdir = guest.resolve(folder) if folder else usual
    try:
        return launch(guest, key)
    finally:
        guest.workdir = usual


async def _start_kernel(guest: Guest, interpreter: Interpreter, language: str) -> None:
    timeout = _START_SECONDS * guest.patience
    request = {"action": "start", "language": language, "folder": guest.scratch_folder}
    interpreter.send(wire.encode({**request, "timeout": timeout}) + b"\n")
    await until(interpreter.answered, 2 * timeout)
    reply = interpreter.take_reply()
    if reply and "kernels" in reply:
        raise no_kernel(language, reply["kernels"])
    if reply != {}:
        reason = f"{(reply or {}).get('failure', '')} {interpreter.complaint()}"
        raise RefusalError("not_ready", f"The {language} kernel did not start: {reason}")


async def stop(guest: Guest, key: str) -> None:
    interpreter = guest.interpreters[key]
    interpreter.busy = True
    interpreter.process.send(signal.SIGKILL)
    if language_of(key) not in BUILT_IN:
        await guest.processes.kill(interpreter.tag)
    await until(interpreter.process.ended, guest.patience)
    guest.interpreters.pop(key).close()
