"""Recipes for images."""

from __future__ import annotations

import base64
import json
import os
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Protocol

from . import _build_context, _io
from ._api import Api, Request
from ._blocking import run
from ._client import Client
from ._errors import ImageBuildError, InvalidArgumentError
from ._models import Json, SandboxInfo

_SHOWN_PIECES = 20
_SHOWN_CHARACTERS = 2000


class _AnySandbox(Protocol):
    """A Sandbox or an AsyncSandbox."""

    @property
    def info(self) -> SandboxInfo: ...


@dataclass(frozen=True)
class Image:
    """A base and steps. Each method gives a new image, and the server caches what it builds."""

    base: str | None
    """The name or id of an image on the server. None stands for the parent's."""
    _steps: tuple[str, ...] = field(default=(), repr=False, kw_only=True)
    """As JSON, which cannot change."""
    _dockerfile: str | None = field(default=None, repr=False, kw_only=True)
    """The fields of the request that stand for the base, as JSON."""
    _inherits_tools: bool = field(default=False, repr=False, kw_only=True)

    @staticmethod
    def debian() -> Image:
        return Image("base")

    @staticmethod
    def ubuntu(version: str = "24.04") -> Image:
        return Image(f"ubuntu-{version}")

    @staticmethod
    def claude_code() -> Image:
        return Image("claude-code")

    @staticmethod
    def browser() -> Image:
        return Image("browser")

    @staticmethod
    def from_registry(reference: str) -> Image:
        """Such as `node:22`, even if the server's Docker has a local image of that name."""
        return Image("docker://" + reference.removeprefix("docker://"))

    @staticmethod
    def from_dockerfile(
        path: str | os.PathLike[str],
        *,
        context: str | os.PathLike[str] | None = None,
        build_args: Mapping[str, str] | None = None,
    ) -> Image:
        """Reads the file and its context now. The context is the file's folder by default."""
        packed = _build_context.pack(Path(path).parent if context is None else Path(context))
        fields = {
            "dockerfile": Path(path).read_text("utf-8", errors="replace"),
            "context": base64.b64encode(packed).decode(),
            "build_args": dict(build_args or {}),
        }
        return Image(None, _dockerfile=json.dumps(fields))

    @staticmethod
    def from_parent(parent: _AnySandbox | None = None, *, inherit_tools: bool = False) -> Image:
        """The image of the given sandbox, or by default of the new child's parent.

        With `inherit_tools`, Sandbox.create forks the parent, with its files and what it installed.
        """
        if parent and inherit_tools:
            raise InvalidArgumentError("To fork that sandbox, use its spawn_child.")
        return Image(parent.info.image if parent else None, _inherits_tools=inherit_tools)

    def apt_install(self, *packages: str) -> Image:
        return self._then(apt=packages) if packages else self

    def pip_install(self, *packages: str) -> Image:
        return self._then(pip=packages) if packages else self

    def npm_install(self, *packages: str) -> Image:
        return self._then(npm=packages) if packages else self

    def run(self, command: str) -> Image:
        """A bash command line, run as root."""
        return self._then(run=command)

    def env(self, variables: Mapping[str, str] | None = None, /, **more: str) -> Image:
        return self._then(env={**(variables or {}), **more})

    def copy(
        self, source: str | os.PathLike[str] | bytes, path: str, *, mode: int | None = None
    ) -> Image:
        """Puts bytes, a local file or a folder's files at an absolute path. It reads them now."""
        if isinstance(source, bytes):
            content = base64.b64encode(source).decode()
            octal = f"{0o644 if mode is None else mode:03o}"
            return self._then(
                copy={"path": path, "content": content, "encoding": "base64", "mode": octal}
            )
        local = Path(source)
        if not local.is_dir():
            own = local.stat().st_mode & 0o777
            return self.copy(local.read_bytes(), path, mode=own if mode is None else mode)
        image = self
        for child in sorted(local.iterdir()):
            if child.is_symlink():
                raise InvalidArgumentError(f"{child} is a link. Copy what it leads to instead.")
            image = image.copy(child, str(PurePosixPath(path, child.name)), mode=mode)
        return image

    def build(
        self, *, on_log: Callable[[str], object] | None = None, client: Client | None = None
    ) -> str:
        """Builds the image and returns its id. Sandbox.create does this automatically."""
        return run(self.build_async(on_log=on_log, client=client))

    async def build_async(
        self, *, on_log: Callable[[str], object] | None = None, client: Client | None = None
    ) -> str:
        api = Api(client)
        steps = {"steps": [json.loads(step) for step in self._steps]} if self._steps else {}
        if self._dockerfile:
            return await build_image(api, {**json.loads(self._dockerfile), **steps}, on_log)
        base = self.base if self.base is not None else await _own_image(api)
        return await build_image(api, {"base": base, **steps}, on_log) if steps else base

    def on(self, parent_image: str) -> Image:
        """Returns a copy that uses `parent_image` as its base, unless a base is set."""
        return replace(self, base=self.base or parent_image)

    def _then(self, **step: object) -> Image:
        return replace(self, _steps=(*self._steps, json.dumps(step)))


async def build_image(api: Api, body: Json, on_log: Callable[[str], object] | None) -> str:
    """Builds the image, waits until it is ready, and returns its id."""
    # Each request to save a sandbox makes a new image.
    image = await api.call(
        Request("POST", ("images",), body=body, is_idempotent="sandbox" not in body)
    )
    tail: deque[str] = deque(maxlen=_SHOWN_PIECES)
    # A build that has already failed has a log too.
    while image["state"] != "ready":
        async with aclosing(api.entries("images", image["id"], "logs")) as entries:
            async for entry in entries:
                tail.append(entry.get("text", ""))
                await _io.notify(on_log, tail[-1])
        image = await api.get("images", image["id"])
        if image["state"] not in ("ready", "building"):
            reason = image.get("error") or "The image left the server's cache."
            raise ImageBuildError(f"{reason}\n{''.join(tail)[-_SHOWN_CHARACTERS:]}".rstrip())
    return str(image["id"])


async def _own_image(api: Api) -> str:
    own = (await api.get("server")).get("sandbox")
    if not own:
        raise InvalidArgumentError(
            "Outside a sandbox there is no parent. Use Image.from_parent(sandbox), or spawn_child."
        )
    return str((await api.get("sandboxes", own))["image"])
