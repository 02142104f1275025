"""Streams file uploads and downloads."""

from __future__ import annotations

import os
import secrets
import tarfile
import tempfile
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from pathlib import Path
from typing import IO

from . import _api, _io
from ._api import Api, Request
from ._errors import InvalidArgumentError
from ._models import present

Local = str | os.PathLike[str] | IO[bytes]
_TAR = "application/x-tar"
_CHUNK = 1 << 20


async def read(api: Api, path: str) -> bytes:
    async with api.open(Request("GET", ("files",), {"path": path})) as response:
        if response.headers.get("Content-Type", "").startswith(_TAR):
            raise InvalidArgumentError(f"{path} is a folder. Use list_files or download.")
        return await _api.read(response)


async def stream(api: Api, path: str) -> AsyncGenerator[bytes, None]:
    request = Request("GET", ("files",), {"path": path})
    async with api.open(request) as response, aclosing(_io.chunks(response)) as chunks:
        async for chunk in chunks:
            yield chunk


async def download(api: Api, path: str, target: Local) -> None:
    if not isinstance(target, str | os.PathLike):
        async with aclosing(stream(api, path)) as chunks:
            async for chunk in chunks:
                await _io.offload(target.write, chunk)
        return
    # Writes to a temporary file, so that a failed download does not replace the target.
    partial = Path(target).with_name(f".{secrets.token_hex(8)}.part")
    try:
        with partial.open("xb") as file:
            await download(api, path, file)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


async def upload(api: Api, source: Local, path: str, mode: int | None) -> None:
    if not isinstance(source, str | os.PathLike):
        await put(api, source, path, mode)
    elif os.path.isdir(source):
        with tempfile.TemporaryFile() as archive:
            await _io.offload(_pack, Path(source), archive)
            await put(api, archive, path, mode, media_type=_TAR)
    else:
        with open(source, "rb") as file:
            own = os.fstat(file.fileno()).st_mode & 0o777
            await put(api, file, path, own if mode is None else mode)


async def put(
    api: Api,
    file: IO[bytes],
    path: str,
    mode: int | None,
    *,
    append: bool = False,
    media_type: str = "application/octet-stream",
) -> None:
    headers = {"Content-Type": media_type}
    start = file.tell() if file.seekable() else None
    if start is not None:
        # With a length, the server can refuse what does not fit before it is sent.
        headers["Content-Length"] = str(file.seek(0, os.SEEK_END) - start)

    def content() -> Iterator[bytes]:
        if start is not None:
            file.seek(start)
        while chunk := file.read(_CHUNK):
            yield chunk

    query = present(path=path, append=append or None, mode=None if mode is None else f"{mode:03o}")
    await api.call(
        Request(
            "PUT", ("files",), query, content=content, is_one_shot=start is None, headers=headers
        )
    )


def _pack(folder: Path, archive: IO[bytes]) -> None:
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for child in sorted(folder.iterdir()):
            tar.add(child, child.name)
    archive.seek(0)
