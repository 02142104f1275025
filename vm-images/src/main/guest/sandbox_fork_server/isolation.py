"""Turns a new process into the PID 1 of a sandbox. ForkPlan.java describes the request."""

from __future__ import annotations

import _socket
import errno
import fcntl
import os
import struct

from sandbox_agent.privileges import CAPABILITY_HEADER, ROOT_CAPABILITIES

from . import linux, mounts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sandbox_agent.wire import Json

_SIOCSIFFLAGS = 0x8914
_IFF_UP_LOOPBACK_RUNNING = 0x49
_CAP_SYS_ADMIN = 1 << 21
_SECCOMP_MODE_FILTER = 2
_BPF_INSTRUCTION_BYTES = 8


def enter_namespaces(request: Json) -> None:
    """The user namespace comes last, so the sandbox's root has no rights over any of the others."""
    linux.call(
        "unshare",
        linux.CLONE_NEWNS
        | linux.CLONE_NEWNET
        | linux.CLONE_NEWIPC
        | linux.CLONE_NEWUTS
        | linux.CLONE_NEWCGROUP,
    )
    os.setsid()
    hostname = request["hostname"].encode()
    linux.call("sethostname", hostname, len(hostname))
    _set_up_network(request["opens_low_ports"])
    _change_root(request)
    if "host_user" in request:
        _become(request["host_user"])
    linux.call("unshare", linux.CLONE_NEWUSER)


def drop_rights(seccomp_program: bytes) -> None:
    """Drops privileges as bwrap does: a few root capabilities, no_new_privs and seccomp."""
    for number in range(64):
        try:
            if not ROOT_CAPABILITIES >> number & 1:
                linux.prctl(linux.PR_CAPBSET_DROP, number)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            break  # The kernel knows no more.
    _set_capabilities(ROOT_CAPABILITIES)
    linux.prctl(linux.PR_SET_DUMPABLE, 1)  # As after an exec. The agent shields itself.
    linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)
    length = len(seccomp_program) // _BPF_INSTRUCTION_BYTES
    program = struct.pack("HP", length, linux.address_of(seccomp_program))
    linux.prctl(linux.PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, program)


def _set_up_network(opens_low_ports: bool) -> None:
    control = _socket.socket(_socket.AF_INET, _socket.SOCK_DGRAM)
    fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP_LOOPBACK_RUNNING))
    control.close()
    if opens_low_ports:
        with open("/proc/sys/net/ipv4/ip_unprivileged_port_start", "wb") as setting:
            setting.write(b"0")


def _change_root(request: Json) -> None:
    linux.mount("", "/", "", linux.MS_REC | linux.MS_PRIVATE)
    mounts.apply(request["staged"], "")
    os.chdir(request["disk"])
    for overlay in request["overlays"]:
        mounts.overlay(**overlay)
    mounts.apply(request["mounts"], request["root"])
    os.chdir(request["root"])
    linux.call("pivot_root", b".", b".")
    linux.call("umount2", b".", linux.MNT_DETACH)
    os.chdir("/")


def _become(user: int) -> None:
    """The kernel counts a user namespace's processes and inotify watches against its maker."""
    linux.prctl(linux.PR_SET_KEEPCAPS, 1)
    os.setgroups([])
    os.setresgid(user, user, user)
    os.setresuid(user, user, user)
    _set_capabilities(_CAP_SYS_ADMIN)  # Some hosts allow a user namespace only with it.


def _set_capabilities(mask: int) -> None:
    linux.call("capset", CAPABILITY_HEADER, struct.pack("6I", mask, mask, 0, 0, 0, 0))
