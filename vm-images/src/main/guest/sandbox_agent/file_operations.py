"""File operations for programs: stat, list, make, move, remove, and whole reads and writes.

A `privileged` request acts as root if the sandbox may use root. What it creates belongs to its
`owner`, or else to the default user.
"""

from __future__ import annotations

import errno
import os
import stat

from . import change_stream, transfer, users, wire, writing
from .errors import RefusalError, refusal_for
from .guest import Guest
from .link import Stream
from .loop import pause, until
from .processes import Setup, find_program
from .users import User

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Coroutine, Generator

    Steps = Coroutine[until, None, wire.Json]

_ATTRIBUTE_PREFIX = "user."
_TYPES = {stat.S_IFREG: "file", stat.S_IFDIR: "folder"}


class Describer:
    """Reads the accounts once for all the files of a request."""

    def __init__(self, guest: Guest) -> None:
        self._users, self._groups = users.names()
        self._users[guest.user.uid] = guest.user.name

    def describe(self, path: str) -> wire.Json:
        """A link has the type of its target."""
        status = os.lstat(path)
        kind = _TYPES.get(stat.S_IFMT(status.st_mode), "other")
        facts: wire.Json = {}
        if stat.S_ISLNK(status.st_mode):
            facts["target"] = _as_text(os.path.realpath(path))
            kind = "folder" if os.path.isdir(path) else "file" if os.path.isfile(path) else "other"
        return {
            **facts,
            "path": _as_text(path),
            "type": kind,
            "size": status.st_size,
            "mode": stat.S_IMODE(status.st_mode),
            "owner": self._users.get(status.st_uid, str(status.st_uid)),
            "group": self._groups.get(status.st_gid, str(status.st_gid)),
            "time": status.st_mtime_ns,
            "attributes": _attributes_of(path),
        }


class acting:  # In lower case, to read as a phrase at the await.
    """Runs a request's steps with its privileges, which other requests never get."""

    def __init__(self, guest: Guest, request: wire.Json, steps: Steps) -> None:
        self._guest = guest
        self._request = request
        self._steps = steps

    def __await__(self) -> Generator[until, None, wire.Json]:
        privileges = self._guest.privileges
        may_use_root = privileges.can_switch_user and not self._guest.root_refusal
        while True:
            try:
                if may_use_root and self._request.get("privileged"):
                    with privileges.as_root():
                        wait = self._steps.send(None)
                else:
                    wait = self._steps.send(None)
            except StopIteration as end:
                answer: wire.Json = end.value
                return answer
            except OSError as error:
                raise refusal_for(error, repr(self._request["path"])) from None
            yield wait


async def use_file(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    owner = (guest.find_user(request["owner"]) if "owner" in request else None) or guest.user
    path = os.path.normpath(guest.resolve(request["path"]))
    if request["action"] == "write":
        await guest.disk.reserve(request["size"], path, request["path"])
    action = _ACTIONS[request["action"]]
    return await acting(guest, request, action(_Operation(guest, stream, request, path, owner)))


async def measure_disk(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    return {"used": await guest.disk.used()}


class _Operation:
    def __init__(
        self, guest: Guest, stream: Stream, request: wire.Json, path: str, owner: User
    ) -> None:
        self._guest = guest
        self._stream = stream
        self._request = request
        self._path = path
        self._owner = owner

    async def stat(self) -> wire.Json:
        return Describer(self._guest).describe(self._path)

    async def list_folder(self) -> wire.Json:
        """Sends a line for each entry, sorted, with a folder's content right after the folder."""
        describer = Describer(self._guest)
        pending = [(child, 1) for child in _children(self._path)]
        while pending and not self._stream.cancelled:
            path, depth = pending.pop()
            try:
                entry = describer.describe(path)
                if depth < self._request["depth"] and stat.S_ISDIR(os.lstat(path).st_mode):
                    pending += [(child, depth + 1) for child in _children(path)]
            except FileNotFoundError:
                continue
            self._stream.send(wire.DATA, wire.encode(entry) + b"\n")
            await until(lambda: not self._stream.congested)
            await pause()
        return {}

    async def make_folder(self) -> wire.Json:
        if os.path.isdir(self._path):
            raise RefusalError("conflict", f"{self._request['path']!r} exists already.")
        self._make_folders(self._path)
        return await self.stat()

    async def move(self) -> wire.Json:
        source, self._path = self._path, os.path.normpath(self._guest.resolve(self._request["to"]))
        os.lstat(source)
        self._require_writable(source)
        self._require_writable(self._path)
        self._make_folders(os.path.dirname(self._path))
        try:
            os.rename(source, self._path)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            await self._move_by_copying(source)
        return await self.stat()

    async def remove(self) -> wire.Json:
        self._require_writable(self._path)
        if self._path == "/":
            raise RefusalError("invalid_argument", "The root folder cannot be removed.")
        change_stream.remove(self._path)
        return {}

    async def read(self) -> wire.Json:
        if "folder" in await transfer.send_file(self._guest, self._stream, self._request):
            raise IsADirectoryError(errno.EISDIR, "a folder")
        return {}

    async def write(self) -> wire.Json:
        path = os.path.realpath(self._path)
        self._require_writable(path)
        self._make_folders(os.path.dirname(path))
        source = writing.source_of(self._stream, self._request["path"])
        size = await writing.replace(self._guest, path, source, None)
        os.chown(path, self._owner.uid, self._owner.gid, follow_symlinks=False)
        for name, value in self._request["attributes"].items():
            os.setxattr(path, _ATTRIBUTE_PREFIX + name, value.encode())
        os.truncate(path, size)  # The file was written unseen. This tells its watchers.
        return await self.stat()

    async def _move_by_copying(self, source: str) -> None:
        """Moves by copying, because /workspace, HOME and /tmp are different mounts."""
        owner = User("root", 0, 0, "/") if os.getuid() == 0 else None
        command = [find_program("mv", {"PATH": self._guest.image_path}), "-fT"]
        processes = self._guest.processes
        mover = processes.spawn(
            [*command, source, self._path], {}, "/", {}, processes.new_tag(), Setup(owner, False)
        )
        await until(mover.ended)
        if mover.exit_code:
            raise RefusalError("denied", f"{source!r} could not be moved. Try mv to see why.")

    def _make_folders(self, folder: str) -> None:
        if not os.path.isdir(folder):
            self._require_writable(folder)
            self._make_folders(os.path.dirname(folder))
            os.mkdir(folder)
            os.chown(folder, self._owner.uid, self._owner.gid, follow_symlinks=False)

    def _require_writable(self, path: str) -> None:
        folder, name = os.path.split(path)
        writing.require_writable(self._guest, os.path.join(os.path.realpath(folder), name))


_ACTIONS = {
    name: getattr(_Operation, name)
    for name in ("stat", "list_folder", "make_folder", "move", "remove", "read", "write")
}


def _children(folder: str) -> list[str]:
    return [os.path.join(folder, name) for name in sorted(os.listdir(folder), reverse=True)]


def _attributes_of(path: str) -> dict[str, str]:
    try:
        return {
            _as_text(name.removeprefix(_ATTRIBUTE_PREFIX)): os.getxattr(path, name).decode(
                errors="replace"
            )
            for name in os.listxattr(path)
            if name.startswith(_ATTRIBUTE_PREFIX)
        }
    except OSError:
        return {}


def _as_text(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
