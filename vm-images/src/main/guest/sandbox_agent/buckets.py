"""Decides when bucket folders are synchronized. sandbox_runner.buckets does the copying."""

from __future__ import annotations

import functools
import os
import time

from . import wire
from .code import run_job
from .guest import Guest
from .link import Stream
from .loop import pause, until

_REFRESH_SECONDS = 10
_WRITE_BACK_SECONDS = 5
_MAX_SYNC_SECONDS = 3000


class BucketSync:
    def __init__(self, guest: Guest) -> None:
        self._guest = guest
        self._folders: list[wire.Json] = []
        self._is_busy = False
        self._next_refresh = 0.0
        self.notices: list[str] = []
        guest.loop.start(self._write_back_for_processes())

    def use(self, folders: list[wire.Json]) -> None:
        """A copy of another sandbox's memory may have had other folders."""
        if folders == self._folders:
            return
        self._folders, self._next_refresh = folders, 0
        for folder in folders:
            self._create(folder["path"])
            ending = "It is read-only." if folder["read_only"] else "Changes are written back."
            self.notices.append(
                f"{folder['path']} is a copy of s3://{folder['bucket']}/{folder['prefix']}, "
                f"not a mount. {ending}"
            )

    async def refresh_if_due(self) -> None:
        await until(lambda: not self._is_busy)
        if time.monotonic() >= self._next_refresh:
            await self.sync(refreshes=True)
            self._next_refresh = time.monotonic() + _REFRESH_SECONDS * self._guest.patience

    async def sync(self, refreshes: bool) -> None:
        await until(lambda: not self._is_busy)
        self._is_busy = True
        try:
            request = {"buckets": self._folders, "refresh": refreshes}
            reply = await run_job(self._guest, request, _MAX_SYNC_SECONDS)
        except Exception as failure:
            reply = {"notices": [f"The bucket folders were not synchronized: {failure}"]}
        finally:
            self._is_busy = False
        told = reply.get("notices", ["Synchronizing the bucket folders was interrupted."])
        self.notices += [notice for notice in told if notice not in self.notices]

    def _create(self, path: str) -> None:
        """Outside the user's own folders, only the agent may be able to. Sync reports a failure."""
        guest = self._guest
        if os.path.lexists(path) or os.path.dirname(path) not in ("/", "/mnt"):
            return
        try:
            with guest.privileges.raised():
                os.mkdir(path)
                os.chown(path, guest.user.uid, guest.user.gid, follow_symlinks=False)
        except OSError:
            return

    async def _write_back_for_processes(self) -> None:
        def has_process() -> bool:
            return any(not job.process.ended() for job in self._guest.jobs.values())

        while await until(has_process):
            await pause(_WRITE_BACK_SECONDS * self._guest.patience)
            await self.sync(refreshes=False)


@functools.cache
def _sync_of(guest: Guest) -> BucketSync:
    return BucketSync(guest)


async def sync_buckets(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    buckets = _sync_of(guest)
    buckets.use(request["folders"])
    await (buckets.refresh_if_due() if request["refresh"] else buckets.sync(refreshes=False))
    notices, buckets.notices = buckets.notices, []
    return {"notices": notices}
