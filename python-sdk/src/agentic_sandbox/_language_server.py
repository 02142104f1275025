"""A small client of the Language Server Protocol, for a server that runs inside a sandbox."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

from ._blocking import Facade, method
from ._errors import SandboxLostError, UnsupportedError
from ._models import Json
from ._stream import AsyncStream

_SEVERITIES = {1: "error", 2: "warning", 3: "information", 4: "hint"}
_KINDS = {5: "class", 6: "method", 7: "property", 8: "field", 9: "constructor", 10: "enum"}
_KINDS |= {2: "module", 11: "interface", 12: "function", 13: "variable", 14: "constant"}
_LANGUAGES = {"py": "python", "js": "javascript", "ts": "typescript", "rs": "rust", "rb": "ruby"}
_LANGUAGES |= {"jsx": "javascriptreact", "tsx": "typescriptreact", "sh": "shellscript", "h": "c"}
_HEADER = re.compile(rb"content-length: *(\d+)\r\n(?:[^\r]+\r\n)*\r\n", re.IGNORECASE)
_CAPABILITIES = {
    "textDocument": {
        "publishDiagnostics": {"versionSupport": True},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
    }
}


@dataclass(frozen=True)
class Location:
    """Lines and columns count from 1. Columns count UTF-16 units, as in the protocol."""

    path: str
    line: int
    column: int


@dataclass(frozen=True)
class Diagnostic:
    location: Location
    severity: str
    message: str


@dataclass(frozen=True)
class Symbol:
    location: Location
    kind: str
    name: str


class AsyncLanguageServer:
    """Get one from `language_server`. Ask one question at a time. Each reads the file afresh."""

    def __init__(
        self,
        stream: AsyncStream,
        root: str,
        read: Callable[[str], Awaitable[bytes]],
        timeout: float,
    ) -> None:
        self._stream = stream
        self._root = root
        self._read_file = read
        self._timeout = timeout
        self._received = b""
        self._last_id = 0
        self._versions: dict[str, int] = {}
        self._pulls_diagnostics = False

    async def diagnostics(self, path: str) -> list[Diagnostic]:
        uri = await self._open(path)
        if self._pulls_diagnostics:
            report = await self._ask("textDocument/diagnostic", textDocument={"uri": uri})
            found = report["items"]
        else:
            found = await self._published_diagnostics(uri)
        return [
            Diagnostic(
                _location(uri, one["range"]), _SEVERITIES[one.get("severity", 1)], one["message"]
            )
            for one in found
        ]

    async def symbols(self, path: str) -> list[Symbol]:
        """Nested symbols follow their parent."""
        uri = await self._open(path)
        found = await self._ask("textDocument/documentSymbol", textDocument={"uri": uri})
        return list(_flattened(uri, found or []))

    async def definitions(self, path: str, line: int, column: int) -> list[Location]:
        found = await self._ask(
            "textDocument/definition",
            textDocument={"uri": await self._open(path)},
            position={"line": line - 1, "character": column - 1},
        )
        places = [found] if isinstance(found, dict) else found or []
        return [_location(place["uri"], place["range"]) for place in places]

    async def close(self) -> None:
        await self._stream.close()

    async def __aenter__(self) -> AsyncLanguageServer:
        return self

    async def __aexit__(self, *failure: object) -> None:
        await self.close()

    async def _initialize(self) -> None:
        root = "file://" + quote(self._root)
        offered = await self._ask(
            "initialize",
            processId=None,
            rootUri=root,
            workspaceFolders=[{"uri": root, "name": posixpath.basename(self._root)}],
            capabilities=_CAPABILITIES,
        )
        self._pulls_diagnostics = bool(offered["capabilities"].get("diagnosticProvider"))
        await self._send(method="initialized", params={})

    async def _open(self, path: str) -> str:
        path = posixpath.normpath(posixpath.join(self._root, path))
        uri = "file://" + quote(path)
        text = (await self._read_file(path)).decode("utf-8-sig", errors="replace")
        version = self._versions[uri] = self._versions.get(uri, 0) + 1
        document: Json = {"uri": uri, "version": version}
        if version == 1:
            suffix = path.rpartition(".")[2]
            document |= {"languageId": _LANGUAGES.get(suffix, suffix), "text": text}
            await self._send(method="textDocument/didOpen", params={"textDocument": document})
        else:
            change = {"textDocument": document, "contentChanges": [{"text": text}]}
            await self._send(method="textDocument/didChange", params=change)
        return uri

    async def _published_diagnostics(self, uri: str) -> Any:
        while True:
            message = await self._receive()
            if message.get("method") == "textDocument/publishDiagnostics":
                report = message["params"]
                is_current = report.get("version") in (None, self._versions[uri])
                if unquote(report["uri"]) == unquote(uri) and is_current:
                    return report["diagnostics"]

    async def _ask(self, name: str, **params: object) -> Any:
        self._last_id += 1
        await self._send(id=self._last_id, method=name, params=params)
        message = await self._receive()
        while "method" in message or message.get("id") != self._last_id:
            message = await self._receive()
        if "error" in message:
            raise UnsupportedError(f"The language server refused: {message['error']['message']}")
        return message.get("result")

    async def _send(self, **message: object) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        await self._stream.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    async def _receive(self) -> Json:
        while not (
            (header := _HEADER.search(self._received))
            and len(self._received) >= (end := header.end() + int(header[1]))
        ):
            if not (more := await self._stream.read(self._timeout)):
                complaint = self._stream.stderr[-500:].decode(errors="replace")
                raise SandboxLostError(f"The language server has ended. {complaint}")
            self._received += more
        message: Json = json.loads(self._received[header.end() : end])
        self._received = self._received[end:]
        if "id" in message and "method" in message:  # A server waits for the answer to its request.
            items = (message.get("params") or {}).get("items")
            await self._send(id=message["id"], result=items and [None] * len(items))
        return message


class LanguageServer(Facade[AsyncLanguageServer]):
    """Get one from `language_server`. Ask one question at a time. Each reads the file afresh."""

    def __init__(self, inner: AsyncLanguageServer) -> None:
        self._inner = inner

    diagnostics = method(AsyncLanguageServer.diagnostics)
    symbols = method(AsyncLanguageServer.symbols)
    definitions = method(AsyncLanguageServer.definitions)
    close = method(AsyncLanguageServer.close)

    def __enter__(self) -> LanguageServer:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


def _location(uri: str, span: Json) -> Location:
    start = span["start"]
    return Location(unquote(uri.removeprefix("file://")), start["line"] + 1, start["character"] + 1)


def _flattened(uri: str, symbols: list[Json]) -> Iterator[Symbol]:
    for one in symbols:
        span = one.get("selectionRange") or one["location"]["range"]
        yield Symbol(_location(uri, span), _KINDS.get(one["kind"], "other"), one["name"])
        yield from _flattened(uri, one.get("children") or [])
