"""The methods of a sandbox that save and restore its state."""

from __future__ import annotations

from ._api import Api
from ._client import Client
from ._models import Checkpoint, Snapshot, decode, present


class StateMethods:
    _api: Api

    async def adopt(self, descendant: str, checkpoint: str | None = None) -> None:
        """Takes over the state of a descendant, by its id or name, or of its checkpoint."""
        await self._api.post("adopt", **present(name=checkpoint, **{"from": descendant}))

    async def checkpoint(self, name: str | None = None) -> str:
        """Saves its state, and gives the checkpoint's name."""
        return str((await self._api.post("checkpoints", **present(name=name)))["name"])

    async def checkpoints(self) -> list[Checkpoint]:
        found = await self._api.get("checkpoints")
        return [decode(Checkpoint, given) for given in found["checkpoints"]]

    async def restore(self, checkpoint: str) -> None:
        await self._api.post("checkpoints", checkpoint, "restore")

    async def undo(self) -> None:
        """Reverts the last call's file changes. Needs the server's --undo."""
        await self._api.post("undo")

    async def delete_checkpoint(self, checkpoint: str) -> None:
        await self._api.delete("checkpoints", checkpoint)

    async def snapshot(self, name: str | None = None) -> Snapshot:
        """Saves a state that outlasts this sandbox. Pass its id to `create` as `copy_of`."""
        return decode(Snapshot, await self._api.post("snapshots", **present(name=name)))

    @staticmethod
    async def snapshots(*, client: Client | None = None) -> list[Snapshot]:
        """Lists the snapshots of all sandboxes, oldest first."""
        found = await Api(client).get("snapshots")
        return [decode(Snapshot, given) for given in found["snapshots"]]

    @staticmethod
    async def delete_snapshot(snapshot: str, *, client: Client | None = None) -> None:
        """Deletes a snapshot by its id or name."""
        await Api(client).delete("snapshots", snapshot)
