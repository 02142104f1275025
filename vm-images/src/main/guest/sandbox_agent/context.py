"""The settings and services that calls, jobs and interpreters share."""

from __future__ import annotations

import os

from . import users
from .disk import Disk, DiskWatch
from .errors import RefusalError
from .limits import LimitCounters
from .loop import Loop
from .privileges import Privileges
from .processes import Processes
from .system_changes import SystemChanges
from .users import User

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .wire import Json

_ONE_ID = (
    "This sandbox has one user id, so nothing can run as another user. "
    "`agentic-sandbox doctor` tells the operator what the host lacks."
)


class Context:
    def __init__(self, config: Json, files: dict[str, bytes]) -> None:
        self.files = files
        self.attach_key: str | None = config.get("attach_key")
        self.workspace: str = config["workspace"]
        self.workdir: str = config.get("workdir") or self.workspace
        """Where commands start, and what relative paths are relative to."""
        self.image_path: str = config["image_path"]
        """The image's own PATH, without the user's folders."""
        self.environment: dict[str, str] = config["environment"]
        """The default user's."""
        self.user = User(self.environment["USER"], config["uid"], config["uid"], self.home)
        self._sandbox_user = self.user
        self._image_user: str = config.get("image_user", "")
        self._image_home: str = config.get("image_home", "")
        self.root_refusal: str = config.get("root_refusal", "")
        """Why the sandbox may not use root, or nothing if it may."""
        self.output_folder: str = config["output_folder"]
        self.output_room: int = config["output_room"]
        self.scratch_folder: str = config["scratch_folder"]
        self.patience: float = config.get("patience", 1)
        """Multiplies the agent's own waits, for emulated machines."""
        self.is_vm = "vm" in config
        self.is_durable = False
        self.has_owner = False
        self.is_logged = False
        """Whether the host keeps a log of background output."""
        self.preload: list[str] = config.get("preload", [])
        """Modules that the first Python is yet to import."""
        self.default_ports: list[int] = config.get("default_ports", [])
        """Those of the gateway that every sandbox has."""
        self.loop = Loop()
        self.privileges = Privileges(self.is_vm, config.get("in_bwrap", False))
        self.processes = Processes(self.loop, self.privileges)
        self.system = SystemChanges.find(self.privileges, config.get("system"))
        self.counters = LimitCounters(config.get("counters", {}))
        self.disk = (
            DiskWatch(
                self.loop, self.processes, self.privileges, self.system, config["watched_disk"]
            )
            if "watched_disk" in config
            else Disk(self.workspace)
        )

    @property
    def home(self) -> str:
        return self.environment["HOME"]

    def use_default_user(self) -> None:
        """Becomes the image's user. Where that is not possible or allowed, the sandbox user."""
        try:
            user = users.find(self._image_user) if self._image_user else self._sandbox_user
        except RefusalError:  # Root has removed the account.
            user = self._sandbox_user
        can_switch = self.privileges.can_switch_user
        if (user.uid == 0 and self.root_refusal) or not (can_switch or user.uid == os.getuid()):
            user = self._sandbox_user
        elif self._image_home:
            user.home = self._image_home
        if can_switch:
            with self.privileges.raised():
                self._prepare_folders(user)
        self.privileges.become(user)
        self.environment = user.adapt(self.environment)
        self.user = user

    def use_account(self, name: str) -> None:
        """Renames the default user, and moves its HOME and working folder to /home/NAME.

        An image's own user is kept. If the system cannot be modified, only the name changes.
        """
        if self.user.uid != self._sandbox_user.uid or self.user.name == name:
            return
        user = User(name, self.user.uid, self.user.gid, "/home/" + name)
        try:
            with self.privileges.raised():
                users.add_alias(user)
                _give(user.home, user)
        except OSError:
            user.home = self.user.home
        self.environment = user.adapt(self.environment)
        self.user = self._sandbox_user = user
        self.workdir = user.home

    def find_user(self, spec: str) -> User | None:
        """None for the default user. Any other needs the right to use root."""
        if spec == self.user.name:
            return None
        user = users.find(spec)
        if (user.uid, user.gid) == (os.getuid(), os.getgid()):
            return None
        if self.root_refusal or not self.privileges.can_switch_user:
            raise RefusalError("denied", self.root_refusal or _ONE_ID)
        return user

    async def limits_hit(self) -> Json:
        await self.disk.refresh()
        return {"limits_hit": self.counters.newly_hit() + ["disk"] * self.disk.full}

    def resolve(self, path: str) -> str:
        if path == "~" or path.startswith("~/"):
            return self.home + path[1:]
        return os.path.join(self.workdir, path)

    def _prepare_folders(self, user: User) -> None:
        """The runtime makes the disk's folders for the sandbox user, who may not be this one."""
        owner = user if user.uid else self._sandbox_user
        missing = [] if os.path.isdir(self.workdir) else [self.workdir]
        for folder in (self.workspace, self.scratch_folder, "/tmp", *missing):
            try:
                _give(folder, owner)
            except OSError:
                continue  # It is a read-only volume.


def _give(folder: str, owner: User) -> None:
    os.makedirs(folder, exist_ok=True)
    if os.stat(folder).st_uid != owner.uid:
        os.chown(folder, owner.uid, owner.gid)
    if folder == "/tmp":
        os.chmod(folder, 0o1777)
