"""Errors for failed requests, with the host's error codes."""

from __future__ import annotations

import errno

DISK_FULL = "the sandbox's disk is full. Delete files that are no longer needed."
_CLOSED = (
    "is closed to the sandbox's user. Check its owner and mode with `ls -ld`. "
    "Where root is allowed, exec can change them with sudo."
)

_CODES = {
    errno.ENOENT: ("not_found", "does not exist. Check the path; read_file lists a folder."),
    errno.ENOTDIR: ("invalid_argument", "treats a file as a folder. Check the path."),
    errno.EEXIST: ("invalid_argument", "treats a file as a folder. Check the path."),
    errno.EISDIR: ("invalid_argument", "is a folder. Name a file in it."),
    errno.ELOOP: ("invalid_argument", "leads through a loop of links. Remove one of them."),
    errno.ENAMETOOLONG: ("invalid_argument", "is too long a name. Keep each part to 255 bytes."),
    errno.EACCES: ("denied", _CLOSED),
    errno.EPERM: ("denied", _CLOSED),
    errno.EROFS: ("denied", "is on a read-only mount. Write under /workspace, ~ or /tmp."),
    errno.ENOSPC: ("quota_exceeded", "was not written: " + DISK_FULL),
    errno.EDQUOT: ("quota_exceeded", "was not written: " + DISK_FULL),
    errno.EFBIG: ("quota_exceeded", "was not written: " + DISK_FULL),
    errno.EMFILE: ("quota_exceeded", "needs more open files than are left. Run less at once."),
}


class RefusalError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def refusal_for(error: OSError, subject: str) -> RefusalError:
    code, reason = _CODES.get(error.errno or 0, ("internal", f"failed: {error.strerror}."))
    return RefusalError(code, f"{subject} {reason}")
