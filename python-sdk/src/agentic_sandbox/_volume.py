"""Storage that outlasts sandboxes."""

from __future__ import annotations

import builtins
from datetime import datetime
from typing import Literal

from ._api import Api
from ._blocking import function_giving, run
from ._client import Client
from ._models import Json, decode_time, present


class _Volume:
    def __init__(self, client: Client, given: Json) -> None:
        self._client = client
        self._given = given

    @property
    def name(self) -> str:
        return str(self._given["name"])

    @property
    def size_bytes(self) -> int:
        return int(self._given["size_bytes"])

    @property
    def mode(self) -> str:
        return str(self._given["mode"])

    @property
    def created_at(self) -> datetime:
        return decode_time(self._given["created_at"])

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"


class AsyncVolume(_Volume):
    @staticmethod
    async def create(
        name: str | None = None,
        *,
        size: str | int,
        mode: Literal["rw", "ro"] = "rw",
        client: Client | None = None,
    ) -> AsyncVolume:
        """`size` is bytes, or such as "5G". Without a name it gets a random one."""
        api = Api(client, "volumes")
        given = await api.post(**present(name=name, size=str(size), mode=mode))
        return AsyncVolume(api.client, given)

    @staticmethod
    async def from_name(name: str, *, client: Client | None = None) -> AsyncVolume:
        api = Api(client, "volumes")
        return AsyncVolume(api.client, await api.get(name))

    @staticmethod
    async def list(*, client: Client | None = None) -> builtins.list[AsyncVolume]:
        api = Api(client, "volumes")
        return [AsyncVolume(api.client, given) for given in (await api.get())["volumes"]]

    async def delete(self) -> None:
        """Deletes the volume and its files. Fails with a conflict while a sandbox has it."""
        await Api(self._client, "volumes").delete(self.name)


def _one(volume: AsyncVolume) -> Volume:
    return Volume(volume._client, volume._given)


def _all(volumes: list[AsyncVolume]) -> list[Volume]:
    return [_one(volume) for volume in volumes]


class Volume(_Volume):
    create = staticmethod(function_giving(AsyncVolume.create, _one))
    from_name = staticmethod(function_giving(AsyncVolume.from_name, _one))
    list = staticmethod(function_giving(AsyncVolume.list, _all))

    def delete(self) -> None:
        """Deletes the volume and its files. Fails with a conflict while a sandbox has it."""
        run(AsyncVolume(self._client, self._given).delete())
