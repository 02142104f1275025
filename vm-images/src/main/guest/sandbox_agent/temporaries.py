"""Creates temporary files for writes, and removes those that an earlier machine left."""

from __future__ import annotations

import errno
import os

# A link named PENDING + NAME points to each temporary NAME. The host's folder upload makes one too.
PENDING = "/tmp/.pending"
_PREFIXES = (".writing-", ".incoming-")


class TemporaryFile:
    """Has no name where the file system allows that, so that it disappears with the agent."""

    def __init__(self, folder: str) -> None:
        self._name = f".writing-{os.urandom(6).hex()}"
        self._path = os.path.join(folder, self._name)
        self.has_name = False
        try:
            self.fd = os.open(folder, os.O_RDWR | os.O_TMPFILE, 0o666)
        except OSError as error:
            if error.errno not in (errno.EOPNOTSUPP, errno.EISDIR):
                raise
            self._record()
            try:
                self.fd = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
            except OSError:
                _unlink(PENDING + self._name)
                raise

    def create(self, path: str) -> bool:
        """Gives the file this name. False if the name is taken, or there are no hard links."""
        try:
            self._link(path)
        except OSError:
            return False
        return True

    def replace(self, path: str) -> None:
        if self.create(path):
            return
        if not self.has_name:
            self._record()
            self._link(self._path)
        os.rename(self._path, path)

    def close(self) -> None:
        os.close(self.fd)
        if self.has_name:
            _unlink(self._path)
            _unlink(PENDING + self._name)

    def _link(self, path: str) -> None:
        # With a descriptor, Python calls linkat, which follows the link in /proc. It is not read.
        os.link(f"/proc/self/fd/{self.fd}", path, src_dir_fd=self.fd)

    def _record(self) -> None:
        self.has_name = True
        try:  # noqa: SIM105 - contextlib would slow the start
            os.symlink(self._path, PENDING + self._name)
        except OSError:
            pass  # A full or closed /tmp must not fail the write.


def remove_abandoned() -> None:
    """Only for a machine's start, when no write is in progress."""
    folder, prefix = os.path.split(PENDING)
    try:
        links = [name for name in os.listdir(folder) if name.startswith(prefix + ".")]
    except OSError:
        return
    for link in links:
        name = link.removeprefix(prefix)
        try:
            path = os.readlink(PENDING + name)
        except OSError:
            continue
        if name.startswith(_PREFIXES) and os.path.basename(path) == name:
            import shutil  # It is slow to import, and rarely needed.

            shutil.rmtree(path, ignore_errors=True)
            _unlink(path)
            _unlink(PENDING + name)


def _unlink(path: str) -> None:
    try:  # noqa: SIM105 - contextlib would slow the start
        os.unlink(path)
    except OSError:
        pass  # It is gone already, or the user has closed its folder.
