"""Makes /workspace read-only except for some folders. See landlock(7)."""

from __future__ import annotations

import ctypes
import os
import struct

from .errors import RefusalError

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_MIN_VERSION = 3  # The first that covers truncation.
# Writing, removing, making, moving and truncating. Bits 0, 2 and 3 are executing and reading.
_WRITE_ACCESS = 0x7FF2


class WriteLimit:
    def __init__(self, workspace: str, names: list[str]) -> None:
        self.names = names
        self._workspace = workspace
        self._folders = [os.path.normpath(f"{workspace}/{name}") for name in names]
        self._syscall = ctypes.CDLL(None, use_errno=True).syscall
        if self._syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), _ASK_VERSION) < _MIN_VERSION:
            message = "A read-only workspace needs Linux 6.2 or later, with Landlock enabled."
            raise RefusalError("unsupported", message)

    def require_writable(self, real_path: str) -> None:
        """For the agent's own writes. It cannot be restricted, since it restores the files."""
        is_inside = (real_path + "/").startswith(self._workspace + "/")
        if is_inside and not any(real_path.startswith(one + "/") for one in self._folders):
            places = ", ".join([*self._folders, "~", "/tmp"])
            raise RefusalError("denied", f"{self._workspace} is read-only. Write under {places}.")

    def make_folders(self) -> None:
        for folder in self._folders:
            if not os.path.lexists(folder) and os.path.realpath(folder) == folder:
                try:
                    os.makedirs(folder)
                except OSError:
                    continue  # A file is in the way, or the disk is full.

    def restrict_this_process(self) -> None:
        """The rules name inodes, so they are made anew each time: a restore replaces folders."""
        access = struct.pack("Q", _WRITE_ACCESS)
        rules = self._call(_CREATE_RULESET, access, ctypes.c_size_t(len(access)), 0)
        others = ["/" + name for name in os.listdir("/") if "/" + name != self._workspace]
        for folder in others + self._folders:
            if os.path.isdir(folder) and os.path.realpath(folder) == folder:
                fd = os.open(folder, os.O_PATH | os.O_NOFOLLOW)
                self._call(_ADD_RULE, rules, _PATH_BENEATH, access + struct.pack("i", fd), 0)
        self._call(_RESTRICT_SELF, rules, 0)

    def _call(self, number: int, *arguments: object) -> int:
        result: int = self._syscall(number, *arguments)
        if result < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), "landlock")
        return result
