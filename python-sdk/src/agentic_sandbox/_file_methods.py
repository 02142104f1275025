"""The methods of a sandbox that work on its files."""

from __future__ import annotations

import io
import json
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from . import _files, _io
from ._api import STREAM_PATIENCE, Api, Request
from ._files import Local
from ._models import Entry, FileChange, FileInfo, Json, decode, present


class FileMethods:
    _api: Api

    async def read_file(self, path: str, *, encoding: str = "utf-8") -> str:
        """A path is absolute, or relative to /workspace."""
        return (await self.read_bytes(path)).decode(encoding)

    async def read_bytes(self, path: str) -> bytes:
        return await _files.read(self._api, path)

    async def write_file(
        self, path: str, content: str | bytes, *, append: bool = False, mode: int | None = None
    ) -> None:
        data = content.encode() if isinstance(content, str) else content
        await _files.put(self._api, io.BytesIO(data), path, mode, append=append)

    async def list_files(self, path: str = ".") -> list[Entry]:
        entries: list[Entry] = []
        offset = 1
        while offset:
            page = await self._api.get("entries", path=path, offset=offset)
            entries += [decode(Entry, given) for given in page["entries"]]
            offset = page.get("next_offset", 0)
        return entries

    async def upload(self, source: Local, path: str, *, mode: int | None = None) -> None:
        """Streams a local file, a folder's content or an open binary file to `path`."""
        await _files.upload(self._api, source, path, mode)

    async def download(self, path: str, target: Local) -> None:
        """Streams to a local path or an open binary file. A folder comes as a tar archive."""
        await _files.download(self._api, path, target)

    def stream_file(self, path: str) -> AsyncGenerator[bytes, None]:
        """Yields in chunks the bytes that `download` would write."""
        return _files.stream(self._api, path)

    async def stat(self, path: str) -> FileInfo:
        """A link has the type of its target."""
        return _file_info(await self._api.get("stat", path=path))

    async def make_folder(self, path: str) -> FileInfo:
        """Also creates missing parents. Raises ConflictError if the folder exists."""
        return _file_info(await self._api.post("folders", path=path))

    async def move(self, path: str, to: str) -> FileInfo:
        return _file_info(await self._api.post("move", path=path, to=to))

    async def remove(self, path: str) -> None:
        """Removes a file, or a folder recursively. A missing path is not an error."""
        await self._api.call(Request("DELETE", ("files",), {"path": path}, is_idempotent=True))

    async def watch(
        self,
        path: str = ".",
        *,
        recursive: bool = False,
        timeout: float | None = None,
        on_start: Callable[[str], object] | None = None,
    ) -> AsyncGenerator[FileChange, None]:
        """The changes in a folder. `on_start` is called with the path once the watch has begun."""
        seconds = None if timeout is None else f"{timeout:.3f}"
        body = present(path=path, recursive=recursive, timeout=seconds)
        request = Request("POST", ("watch",), body=body, patience=STREAM_PATIENCE)
        async with aclosing(self._api.lines(request)) as lines:
            await anext(lines)
            await _io.notify(on_start, path)
            async for line in lines:
                if line:
                    yield decode(FileChange, json.loads(line))


def _file_info(given: Json) -> FileInfo:
    return decode(FileInfo, given, mode=int(given["mode"], 8))
