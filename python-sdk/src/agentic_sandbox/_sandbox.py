"""The async sandbox class and its operations."""

from __future__ import annotations

import builtins
import uuid
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from datetime import datetime, timezone
from typing import Any, Literal

from . import _io
from ._api import Api, Request
from ._client import Client
from ._deadline import Deadline
from ._errors import (
    InvalidArgumentError,
    NotFoundError,
    SandboxError,
    StartError,
    UnsupportedError,
    WaitTimeoutError,
)
from ._image import Image, build_image
from ._models import (
    Json,
    Lease,
    LogEntry,
    Page,
    Result,
    SandboxInfo,
    State,
    Usage,
    decode,
    decode_info,
    present,
)
from ._process import AsyncProcess
from ._run_methods import RunMethods
from ._runs import Command, OnText
from ._state_methods import StateMethods
from ._stream_methods import StreamMethods
from ._volume import AsyncVolume, Volume

Duration = float | str
"""Seconds, or such as "1h"."""


class AsyncSandbox(RunMethods, StreamMethods, StateMethods):
    """Get one from `create`, `from_name` or `list`. Leaving `async with` deletes it."""

    def __init__(self, client: Client, given: Json) -> None:
        self._info = decode_info(given)
        self._api = Api(client, "sandboxes", self._info.id)
        self._main: AsyncProcess | None = None
        self._completion: Result | None = None
        self._env: dict[str, str] = {}

    @staticmethod
    async def create(
        name: str | None = None,
        *,
        image: Image | str | None = None,
        runtime: str | None = None,
        resources: Mapping[str, Any] | None = None,
        network: Mapping[str, Any] | None = None,
        volumes: Mapping[str, Volume | AsyncVolume | str] | None = None,
        env: Mapping[str, str] | None = None,
        labels: Mapping[str, str] | None = None,
        capabilities: Sequence[str] | None = None,
        integrations: Sequence[Mapping[str, Any]] | None = None,
        timeout: Duration | None = None,
        idle_timeout: Duration | None = None,
        on_exit: Literal["cleanup", "preserve"] | None = None,
        profile: str | None = None,
        copy_of: str | None = None,
        command: Command | None = None,
        on_build_log: OnText = None,
        idempotency_key: str | None = None,
        client: Client | None = None,
        lifecycle: Mapping[str, Any] | None = None,
        on_start: str | None = None,
    ) -> AsyncSandbox:
        """Builds the image if need be, and returns while the sandbox starts.

        `resources`, `network` and `integrations` are those parts of a spec. `volumes` is by mount
        path. `copy_of` is SANDBOX, SANDBOX@CHECKPOINT or a snapshot's id. `command` runs in the
        background, for `wait_for_completion`; it runs again if an `idempotency_key` gives an
        earlier sandbox. `on_start` is a bash line that runs in the background at every start.
        `lifecycle` may have on_exit, and a parent_id, whose child the sandbox then is.
        """
        api = Api(client)
        if unknown := sorted((lifecycle or {}).keys() - {"on_exit", "parent_id"}):
            raise InvalidArgumentError(f"lifecycle takes on_exit and parent_id, not {unknown[0]}.")
        on_exit = on_exit or (lifecycle or {}).get("on_exit")
        inherits = isinstance(image, Image) and image._inherits_tools
        if parent := await _parent(lifecycle or {}, inherits, api):
            _refuse_for_child(
                runtime=None if str(runtime).endswith("-preferred") else runtime,
                network=network,
                volumes=volumes,
                integrations=integrations,
                on_exit=None if on_exit == "cleanup" else on_exit,
                copy_of=copy_of,
                idempotency_key=idempotency_key,
                on_start=on_start,
            )
            child = await parent.spawn_child(
                name,
                command=command,
                image=image,
                inherit="files" if inherits else "none",
                resources=resources,
                env=env,
                capabilities=capabilities,
                profile=profile,
            )
            if changes := present(labels=labels, timeout=timeout, idle_timeout=idle_timeout):
                async with _deleted_on_failure(child._api):
                    await child.update(**changes)
            return child
        if isinstance(image, Image):
            image = await image.build_async(on_log=on_build_log, client=api.client)
        runtime_key = "preference" if str(runtime).endswith("-preferred") else "type"
        mounts = [
            {"path": path, "name": volume if isinstance(volume, str) else volume.name}
            for path, volume in (volumes or {}).items()
        ]
        spec = present(
            image=None if image is None else {"source": image},
            runtime=None if runtime is None else {runtime_key: runtime},
            resources=resources,
            network=network,
            storage=None if volumes is None else {"volumes": mounts},
            env=env,
            capabilities=capabilities,
            integrations=integrations,
            lifecycle=present(
                timeout=timeout, idleTimeout=idle_timeout, onExit=on_exit, onStart=on_start
            )
            or None,
        )
        body = present(name=name, labels=labels, profile=profile, spec=spec, **{"from": copy_of})
        key = {"Idempotency-Key": idempotency_key or str(uuid.uuid4())}
        request = Request("POST", ("sandboxes",), body=body, headers=key, is_idempotent=True)
        sandbox = AsyncSandbox(api.client, await api.call(request))
        if command is not None:
            async with _deleted_on_failure(sandbox._api):
                sandbox._main = await sandbox.start_process(command)
        return sandbox

    @staticmethod
    async def from_name(
        name: str, *, lease: str | None = None, client: Client | None = None
    ) -> AsyncSandbox:
        """Finds a sandbox by its name or id. `lease` is the token of a lease on it."""
        api = Api(client)
        sandbox = AsyncSandbox(api.client, await api.get("sandboxes", name))
        sandbox._api.lease = lease
        return sandbox

    @staticmethod
    async def current(*, client: Client | None = None) -> AsyncSandbox:
        """The sandbox in which this program runs."""
        own = (await Api(client).get("server")).get("sandbox")
        if not own:
            raise NotFoundError("This program does not run in a sandbox of that server.")
        return await AsyncSandbox.from_name(own, client=client)

    @staticmethod
    async def list(
        labels: Mapping[str, str] | None = None, *, client: Client | None = None
    ) -> builtins.list[AsyncSandbox]:
        """Lists the sandboxes that have all these labels, oldest first."""
        return (await AsyncSandbox.page(labels, client=client)).sandboxes

    @staticmethod
    async def page(
        labels: Mapping[str, str] | None = None,
        *,
        limit: int | None = None,
        cursor: str | None = None,
        client: Client | None = None,
    ) -> Page[AsyncSandbox]:
        """At most `limit` of what `list` gives. `cursor` is the previous page's `next_cursor`."""
        api = Api(client)
        label = [f"{key}={value}" for key, value in (labels or {}).items()] or None
        found = await api.get("sandboxes", **present(label=label, limit=limit, cursor=cursor))
        sandboxes = [AsyncSandbox(api.client, given) for given in found["sandboxes"]]
        return Page(sandboxes, found.get("next_cursor"))

    @property
    def id(self) -> str:
        return self._info.id

    @property
    def name(self) -> str | None:
        return self._info.name

    @property
    def info(self) -> SandboxInfo:
        """The sandbox's details, as of the last call that changed or refreshed them."""
        return self._info

    @property
    def env(self) -> dict[str, str]:
        """Variables for this object's later commands, as in `sandbox.env["STAGE"] = "test"`."""
        return self._env

    async def refresh(self) -> SandboxInfo:
        return self._remember(await self._api.get())

    async def usage(self) -> Usage:
        return decode(Usage, await self._api.get("usage"))

    async def wait(self, state: State = "running", timeout: float | None = 30) -> SandboxInfo:
        """Raises StartError if the sandbox fails instead, and WaitTimeoutError."""
        deadline = Deadline(timeout)
        while True:
            seen = await self._api.get("wait", state=state, timeout=_duration(deadline.slice()))
            if seen["ready"]:
                return await self.refresh()
            if seen["state"] == "failed":
                raise StartError(seen.get("error") or "The sandbox failed.")
            if deadline.is_over():
                raise WaitTimeoutError(f"After {timeout} s it is {seen['state']}, not {state}.")

    async def start(self) -> SandboxInfo:
        return self._remember(await self._api.post("start"))

    async def stop(self) -> SandboxInfo:
        """Stops its descendants too. Files stay, and the next call starts it."""
        return self._remember(await self._api.post("stop"))

    async def suspend(self) -> SandboxInfo:
        """As `stop`, and keeps a VM's memory, or elsewhere Python's variables."""
        return self._remember(await self._api.post("suspend"))

    async def update(
        self,
        *,
        labels: Mapping[str, str] | None = None,
        timeout: Duration | None = None,
        idle_timeout: Duration | None = None,
    ) -> SandboxInfo:
        """Replaces its labels, or sets its timeouts from now."""
        body = present(
            labels=labels, timeout=_duration(timeout), idle_timeout=_duration(idle_timeout)
        )
        return self._remember(
            await self._api.call(Request("PATCH", (), body=body, is_idempotent=True))
        )

    async def resize(
        self, *, vcpu: int | None = None, memory: str | None = None, disk: str | None = None
    ) -> SandboxInfo:
        """Resizes a stopped sandbox. Sizes look like "2G", and a disk can only grow."""
        body = present(vcpu=vcpu, memory=memory, disk=disk)
        return self._remember(
            await self._api.call(Request("PATCH", (), body=body, is_idempotent=True))
        )

    async def delete(self) -> None:
        """Deletes the sandbox, its files and descendants, but not volumes. Idempotent."""
        await _delete(self._api)

    async def logs(
        self, *, follow: bool = False, since: Duration | datetime | None = None
    ) -> AsyncGenerator[LogEntry, None]:
        """Its calls, output and changes of state. `since` is an age or a time."""
        if isinstance(since, datetime):
            since = since.astimezone(timezone.utc).isoformat()
        query = present(follow=follow, since=_duration(since))
        async with aclosing(self._api.entries("logs", **query)) as entries:
            async for entry in entries:
                yield decode(LogEntry, entry, details=entry)

    async def spawn_child(
        self,
        name: str | None = None,
        *,
        command: Command | None = None,
        image: Image | str | None = None,
        inherit: Literal["files", "state", "none"] = "files",
        resources: Mapping[str, Any] | None = None,
        env: Mapping[str, str] | None = None,
        allowed_hosts: Sequence[str] | None = None,
        capabilities: Sequence[str] | None = None,
        profile: str | None = None,
    ) -> AsyncSandbox:
        """Forks it. `command` runs in the background, for the child's `wait_for_completion`.

        `resources` may have vcpu, memory and disk. In an image, `from_parent()` means this sandbox.
        """
        if isinstance(image, Image):
            image = await image.on(self._info.image).build_async(client=self._api.client)
        sizes = dict(resources or {})
        if others := sorted(sizes.keys() - {"vcpu", "memory", "disk"}):
            raise UnsupportedError(f"A fork has its parent's {others[0]}. Leave that out.")
        body = present(
            image=image,
            disk=str(sizes["disk"]) if "disk" in sizes else None,
            name=name,
            inherit=inherit,
            vcpu=sizes.get("vcpu"),
            memory=str(sizes["memory"]) if "memory" in sizes else None,
            env=env,
            allowed_hosts=allowed_hosts,
            capabilities=capabilities,
            profile=profile,
        )
        created = (await self._api.post("children", **body))["children"][0]
        api = Api(self._api.client, "sandboxes", created["sandbox"])
        async with _deleted_on_failure(api):
            child = AsyncSandbox(api.client, await api.get())
            if command is not None:
                child._main = await child.start_process(command)
        return child

    async def children(self) -> builtins.list[AsyncSandbox]:
        found = await self._api.get("children")
        return [AsyncSandbox(self._api.client, given) for given in found["sandboxes"]]

    async def save_image(self, *, on_log: OnText = None) -> str:
        """Makes an image of its files and its system, and gives the image's id once it is built."""
        return await build_image(Api(self._api.client), {"sandbox": self.id}, on_log)

    async def expose_port(self, port: int) -> str:
        """Gives an unguessable URL for a port inside."""
        return str((await self._api.post("ports", port=port))["url"])

    async def close_port(self, port: int) -> None:
        await self._api.delete("ports", port)

    async def lease(self, ttl: Duration | None = None) -> Lease:
        """Takes or renews an exclusive lease for this object, for 5 minutes by default."""
        given = await self._api.post("lease", **present(ttl=_duration(ttl)))
        self._api.lease = given["lease"]
        return decode(Lease, given, token=given["lease"])

    async def release(self) -> None:
        """Ends the lease."""
        await self._api.delete("lease")
        self._api.lease = None

    async def __aenter__(self) -> AsyncSandbox:
        return self

    async def __aexit__(self, *failure: object) -> None:
        await _io.finish(self.delete())

    def __repr__(self) -> str:
        return f"<AsyncSandbox {self.name or self.id}>"

    def _remember(self, given: Json) -> SandboxInfo:
        self._info = decode_info(given)
        return self._info


async def _parent(lifecycle: Mapping[str, Any], inherits: bool, api: Api) -> AsyncSandbox | None:
    """Returns the parent, or None if a plain create suffices (in a sandbox, it makes a child)."""
    wanted = lifecycle.get("parent_id")
    if not inherits and (not wanted or wanted == (await api.get("server")).get("sandbox")):
        return None
    if wanted:
        return await AsyncSandbox.from_name(wanted, client=api.client)
    return await AsyncSandbox.current(client=api.client)


def _refuse_for_child(**options: object) -> None:
    for name in present(**options):
        raise UnsupportedError(f"A fork takes no {name}. Leave that out, or see spawn_child.")


async def _delete(api: Api) -> None:
    # Deletes by id, which is never reused, so the request is safe to retry.
    with suppress(NotFoundError):
        await api.call(Request("DELETE", (), is_idempotent=True))


@asynccontextmanager
async def _deleted_on_failure(api: Api) -> AsyncIterator[None]:
    """Deletes the sandbox on failure, because the caller gets no object to delete."""
    try:
        yield
    except BaseException:
        with suppress(SandboxError):
            await _io.finish(_delete(api))
        raise


def _duration(given: Duration | None) -> str | None:
    if given is None or isinstance(given, str):
        return given
    return f"{given:.3f}".rstrip("0").rstrip(".")
