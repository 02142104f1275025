"""The settings and services that calls, jobs and interpreters share."""

from __future__ import annotations

import os

from .disk import Disk, DiskWatch
from .limits import LimitCounters
from .loop import Loop
from .processes import Processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .output import Backlog
    from .wire import Json


class Context:
    def __init__(self, config: Json, files: dict[str, bytes]) -> None:
        self.files = files
        self.attach_key: str | None = config.get("attach_key")
        self.environment: dict[str, str] = config["environment"]
        self.workspace: str = config["workspace"]
        self.home: str = self.environment["HOME"]
        self.output_folder: str = config["output_folder"]
        self.output_room: int = config["output_room"]
        self.scratch_folder: str = config["scratch_folder"]
        self.patience: float = config.get("patience", 1)
        """Multiplies the agent's own waits, for emulated machines."""
        self.is_vm = "vm" in config
        self.is_durable = False
        self.has_owner = False
        self.unlogged: dict[int, Backlog] = {}
        """Background output by its kind of frame, if the host keeps a log."""
        self.preload: list[str] = config.get("preload", [])
        """Modules that the first Python is yet to import."""
        self.default_ports: list[int] = config.get("default_ports", [])
        """Those of the gateway that every sandbox has."""
        self.loop = Loop()
        self.processes = Processes(self.loop)
        self.counters = LimitCounters(config.get("counters", {}))
        self.disk = (
            DiskWatch(self.loop, self.processes, config["watched_disk"])
            if "watched_disk" in config
            else Disk(self.workspace)
        )

    async def limits_hit(self) -> Json:
        await self.disk.refresh()
        return {"limits_hit": self.counters.newly_hit() + ["disk"] * self.disk.full}

    def resolve(self, path: str) -> str:
        if path == "~" or path.startswith("~/"):
            return self.home + path[1:]
        return os.path.join(self.workspace, path)
