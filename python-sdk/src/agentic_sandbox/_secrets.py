"""Secrets that sandboxes can use and nobody can read back."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from ._api import Api, Request
from ._blocking import function
from ._client import Client
from ._models import Json, decode_time


@dataclass(frozen=True)
class SecretInfo:
    name: str
    hosts: list[str]
    updated_at: datetime


class AsyncSecrets:
    @staticmethod
    async def set(
        name: str, value: str, *, hosts: Sequence[str], client: Client | None = None
    ) -> SecretInfo:
        """Sandboxes that start afterwards get a placeholder in the variable of this name.

        The gateway replaces it with the value in the headers of requests to these hosts.
        """
        body = {"value": value, "hosts": hosts}
        request = Request("PUT", (name,), body=body, is_idempotent=True)
        return _info(await Api(client, "secrets").call(request))

    @staticmethod
    async def list(*, client: Client | None = None) -> builtins.list[SecretInfo]:
        return [_info(given) for given in (await Api(client, "secrets").get())["secrets"]]

    @staticmethod
    async def delete(name: str, *, client: Client | None = None) -> None:
        await Api(client, "secrets").delete(name)


class Secrets:
    set = staticmethod(function(AsyncSecrets.set))
    list = staticmethod(function(AsyncSecrets.list))
    delete = staticmethod(function(AsyncSecrets.delete))


def _info(given: Json) -> SecretInfo:
    return SecretInfo(given["name"], given["hosts"], decode_time(given["updated_at"]))
