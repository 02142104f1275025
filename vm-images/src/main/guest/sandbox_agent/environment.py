"""Gives a sandbox the variables and the certificates of its new owner."""

from __future__ import annotations

import os

from . import code, temporaries, wire
from .guest import Guest
from .link import Stream
from .output import Backlog

_SYSTEM_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")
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
        _write_bundle(request["bundle"], request["authorities"])
    env = {
        name: text for name, text in request["env"].items() if guest.environment.get(name) != text
    }
    guest.environment.update(env)
    for key, interpreter in list(guest.interpreters.items()) if env else []:
        language, _, context = key.partition(":")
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


def _write_bundle(path: str, authorities: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as bundle:
        for system_path in [name for name in _SYSTEM_BUNDLES if os.path.exists(name)][:1]:
            with open(system_path, "rb") as system:
                bundle.write(system.read() + b"\n")
        bundle.write(authorities.encode())
    with open(os.path.dirname(path) + "/apt.conf", "w") as settings:  # apt reads no SSL_CERT_FILE.
        settings.write(f'Acquire::https::CaInfo "{path}";\n')


def _quoted(word: str) -> str:
    return "'" + word.replace("'", "'\\''") + "'"
