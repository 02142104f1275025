"""The agent's own user and capabilities. See capabilities(7).

The agent runs as the sandbox's default user, so that the file tools can do what that user can.
Where the runtime grants root's capabilities, the agent keeps them permitted but not effective. It
raises them to start a program as another user, and to measure and copy the sandbox's files.
"""

from __future__ import annotations

import os
import struct

from sandbox_common.quick import signal

from .users import User

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_KILL = 1 << 5
_SETUID = 1 << 7
# CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID, NET_BIND_SERVICE and SYS_CHROOT. The
# host's GuestLayout names the same.
ROOT_CAPABILITIES = sum(1 << number for number in (0, 1, 3, 4, 5, 6, 7, 10, 18))
# SYS_ADMIN and SYS_TIME, to add entropy and to set the clock. No program inherits them.
_OF_VM_AGENT = 1 << 21 | 1 << 25
CAPABILITY_HEADER = struct.pack("Ii", 0x20080522, 0)

_PR_SET_PDEATHSIG = 1
_PR_SET_DUMPABLE = 4
_PR_SET_KEEPCAPS = 8
_PR_CAPBSET_DROP = 24
_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38

# Without its wrapper, which takes a fifth of the agent's start to import.
_native: Any = __import__("_ctypes")


class Privileges:
    def __init__(self, is_vm: bool, dies_with_parent: bool) -> None:
        self._dies_with_parent = dies_with_parent
        with open("/proc/self/status", "rb") as file:
            granted = int(file.read().partition(b"CapPrm:")[2].split()[0], 16)
        self._permitted = granted & (ROOT_CAPABILITIES | _OF_VM_AGENT * is_vm)
        self.can_switch_user = bool(self._permitted & _SETUID)
        if is_vm:
            _limit_programs(granted & ~ROOT_CAPABILITIES)

    def become(self, user: User) -> None:
        """Makes this the agent's user, if it can switch, and shields the agent from it."""
        if self.can_switch_user:
            _prctl(_PR_SET_KEEPCAPS, 1)
            self.switch_to(user)
            self._lower()
        self._shield()

    def switch_to(self, user: User) -> None:
        """The process keeps no capability past its next exec, unless the user is root."""
        self._set_effective(self._permitted)
        os.setgroups(user.groups)
        os.setresgid(user.gid, user.gid, user.gid)
        os.setresuid(user.uid, user.uid, user.uid)
        self._set_effective(self._permitted if user.uid == 0 else 0)

    def drop(self) -> None:
        """Does what an exec would, for a child that goes on as the user's interpreter."""
        if os.getuid():
            self._permitted = 0
            _call("capset", CAPABILITY_HEADER, bytes(24))
        _prctl(_PR_SET_KEEPCAPS, 0)
        _prctl(_PR_SET_DUMPABLE, 1)

    def raised(self) -> Raised:
        """For a `with` block that has no await, in which no file's permissions apply."""
        return Raised(self, None)

    def as_root(self) -> Raised:
        """Like `raised`, but with root's ids, which os.access and new files use."""
        return Raised(self, (0, 0))

    def as_owner_of(self, pid: int) -> Raised:
        """Like `raised`, but with a process's ids, to read its files and set its limits."""
        with open(f"/proc/{pid}/status", "rb") as file:
            status = file.read()
        uid, gid = (int(status.partition(key)[2].split()[0]) for key in (b"\nUid:", b"\nGid:"))
        is_other = self.can_switch_user and (uid, gid) != (os.getuid(), os.getgid())
        return Raised(self, (uid, gid) if is_other else None)

    def _raise(self, ids: tuple[int, int] | None) -> None:
        self._set_effective(self._permitted)
        if ids:  # The saved ids stay the agent's own.
            os.setresgid(ids[1], ids[1], -1)
            os.setresuid(ids[0], ids[0], -1)
            self._set_effective(self._permitted)

    def _restore(self, had_other_ids: bool) -> None:
        if had_other_ids:
            os.setresgid(*[os.getresgid()[2]] * 3)
            os.setresuid(*[os.getresuid()[2]] * 3)
            self._shield()  # A change of id resets it.
        self._lower()

    def _lower(self) -> None:
        needed = _KILL | _OF_VM_AGENT
        self._set_effective(self._permitted & needed if os.getuid() else self._permitted)

    def _set_effective(self, effective: int) -> None:
        """Also clears the inheritable and ambient sets, so that the user's programs get nothing."""
        if self._permitted:
            _call(
                "capset",
                CAPABILITY_HEADER,
                struct.pack("6I", effective, self._permitted, 0, 0, 0, 0),
            )

    def _shield(self) -> None:
        # PID 1 gets only the signals that it has a handler for, and Python installs one for SIGINT.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        # Without SYS_PTRACE, not even root can then trace the agent or open its descriptors.
        _prctl(_PR_SET_DUMPABLE, 0)
        _prctl(_PR_SET_CHILD_SUBREAPER, 1)
        if self._dies_with_parent:
            _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


class Raised:
    def __init__(self, privileges: Privileges, ids: tuple[int, int] | None) -> None:
        self._privileges = privileges
        self._ids = ids

    def __enter__(self) -> None:
        try:
            self._privileges._raise(self._ids)
        except OSError:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        self._privileges._restore(self._ids is not None)


def _limit_programs(forbidden: int) -> None:
    """Does in a VM what the other runtimes do before the agent starts."""
    for number in range(forbidden.bit_length()):
        if forbidden >> number & 1:
            _prctl(_PR_CAPBSET_DROP, number)
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)


def _prctl(option: int, value: int) -> None:
    _call("prctl", option, value, 0, 0, 0)


def _call(function: str, *arguments: int | bytes) -> None:
    if _native.call_function(_native.dlsym(_native.dlopen(None, 0), function), arguments):
        raise OSError(f"{function}{arguments} failed")
