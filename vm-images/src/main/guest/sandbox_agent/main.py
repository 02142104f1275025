"""Starts the agent: shields it from the user's code, then serves the host."""

from __future__ import annotations

import fcntl
import os
import resource

from sandbox_common.quick import signal

from . import wire
from .guest import Guest
from .languages import launch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .server import Server

_PR_SET_DUMPABLE = 4
_PR_SET_CHILD_SUBREAPER = 36
_F_SETPIPE_SZ = 1031
_OPEN_FILES = 16384


def main(files: dict[str, bytes]) -> None:
    config = wire.decode(files["config.json"])
    pipes = _take_standard_streams()
    _apply_limits(config.get("rlimits", {}))
    guest = Guest(config, files)
    if "vm" not in config:
        _shield()
        guest.interpreters["python"] = launch(guest, "python")
    # Python starts on another core while the rest is imported.
    from . import library
    from .server import Server

    server = Server(guest)
    if "vm" in config:
        _serve_as_vm(server, config["vm"])
    elif config.get("sidecar"):
        server.serve_sidecar(pipes)
    elif "listener" in config:
        os.set_inheritable(config["listener"], False)
        server.serve_listener(config["listener"])
    else:
        server.serve_pipes(pipes)
    # Only now is a VM's agent the user, who must be able to write to the scratch folder.
    library.install(files, guest.scratch_folder)
    guest.loop.run_forever()


def _serve_as_vm(server: Server, config: wire.Json) -> None:
    from . import vm

    if "vsock_port" in config:
        server.serve_listener(vm.listen_on_vsock(config["vsock_port"]))
    else:
        server.serve_serial_port(vm.open_serial_port())
    if config["uid"]:  # A build stays root.
        vm.become_user(config)
    _shield()
    os.write(2, config["ready"].encode() + b"\n")


def _take_standard_streams() -> tuple[int, int]:
    """Moves the channel to descriptors that no child inherits and no stray print reaches."""
    pipes = os.dup(0), os.dup(1)
    try:  # noqa: SIM105 - contextlib would slow the start
        fcntl.fcntl(0, _F_SETPIPE_SZ, wire.WINDOW // 4)  # Fewer switches in a large transfer.
    except OSError:
        pass  # It is no pipe, or the user has too many large ones.
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    os.close(nothing)
    return pipes


def _apply_limits(limits: dict[str, int]) -> None:
    for name, wanted in {"CORE": 0, "NOFILE": _OPEN_FILES, **limits}.items():
        kind = getattr(resource, "RLIMIT_" + name)
        ceiling = resource.getrlimit(kind)[1]
        value = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
        resource.setrlimit(kind, (value, value))


def _shield() -> None:
    # PID 1 gets only the signals that it has a handler for, and Python installs one for SIGINT.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Without its wrapper, which takes a fifth of the agent's start to import.
    native: Any = __import__("_ctypes")
    prctl = native.dlsym(native.dlopen(None, 0), "prctl")
    # Not dumpable: code with the same uid can neither trace the agent nor open its descriptors.
    for option, value in ((_PR_SET_DUMPABLE, 0), (_PR_SET_CHILD_SUBREAPER, 1)):
        if native.call_function(prctl, (option, value, 0, 0, 0)):
            raise OSError(f"prctl {option} failed")
