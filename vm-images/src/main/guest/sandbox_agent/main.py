"""Starts the agent, protects it from the user's code, then serves the host."""

from __future__ import annotations

import fcntl
import os
import resource

from sandbox_common.quick import signal

from . import wire
from .guest import Guest
from .languages import launch_first_python
from .processes import IGNORED_BY_PYTHON

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .server import Server

_F_SETPIPE_SZ = 1031
_OPEN_FILES = 16384


def main(files: dict[str, bytes]) -> None:
    serve(wire.decode(files["config.json"]), files, None)


def load_all() -> None:
    """Imports what a start would import later."""
    for name in ("library", "server", "sudo_socket"):
        __import__(name, globals(), level=1)


def serve(config: wire.Json, files: dict[str, bytes], runner: Callable[[], None] | None) -> None:
    """With a runner, the first Python is a fork of this process that calls it."""
    if config.get("in_bwrap"):
        os.closerange(3, 10)  # What the launcher gave bwrap.
    pipes = _take_standard_streams()
    _apply_limits(config.get("rlimits", {}))
    _reset_ignored_signals()
    os.umask(0o022)  # The server's own could hide one user's files from another.
    guest = Guest(config, files)
    if "vm" not in config:
        guest.use_default_user()
        launch_first_python(guest, runner)
    # Python starts on another core while the rest is imported.
    from . import library, sudo_socket
    from .server import Server

    server = Server(guest)
    if "vm" in config:
        _serve_as_vm(guest, server, config["vm"])
    elif config.get("sidecar"):
        server.serve_sidecar(pipes)
    elif "listener" in config:
        os.set_inheritable(config["listener"], False)
        server.serve_listener(config["listener"])
    else:
        server.serve_pipes(pipes)
    # Only now is a VM's agent the user, who must be able to write to the scratch folder.
    library.install(files, guest.scratch_folder)
    sudo_socket.listen(guest)
    guest.loop.run_forever()


def _serve_as_vm(guest: Guest, server: Server, config: wire.Json) -> None:
    from . import vm

    if "vsock_port" in config:
        server.serve_listener(vm.listen_on_vsock(config["vsock_port"]))
    else:
        server.serve_serial_port(vm.open_serial_port())
    guest.use_default_user()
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


def _reset_ignored_signals() -> None:
    """The user's programs would inherit what the server ignores, such as SIGHUP under nohup."""
    for number in range(1, signal.NSIG):
        if signal.getsignal(number) == signal.SIG_IGN and number not in IGNORED_BY_PYTHON:
            signal.signal(number, signal.SIG_DFL)


def _apply_limits(limits: dict[str, int]) -> None:
    for name, wanted in {"CORE": 0, "NOFILE": _OPEN_FILES, **limits}.items():
        kind = getattr(resource, "RLIMIT_" + name)
        ceiling = resource.getrlimit(kind)[1]
        value = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
        resource.setrlimit(kind, (value, value))
