"""The result types of API calls. Fields that a newer server adds are ignored."""

from __future__ import annotations

import base64
import json
import re
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from ._errors import SandboxError

Json = dict[str, Any]
State = Literal["creating", "running", "stopped", "suspended", "failed"]
_T = TypeVar("_T")


@dataclass(frozen=True)
class SandboxInfo:
    id: str
    state: State
    runtime: str
    isolation: str
    created_at: datetime
    image: str
    vcpu: int
    memory_bytes: int
    disk_bytes: int
    labels: dict[str, str]
    allowed_hosts: list[str]
    capabilities: list[str]
    ports: dict[int, str]
    volumes: list[Json]
    on_exit: str
    durable: bool
    name: str | None = None
    error: str | None = None
    parent: str | None = None
    namespace: str | None = None
    timeout: float | None = None
    idle_timeout: float | None = None
    leased_until: datetime | None = None


@dataclass(frozen=True)
class Page(Generic[_T]):
    """A part of a list of sandboxes. The last page has no `next_cursor`."""

    sandboxes: list[_T]
    next_cursor: str | None = None


@dataclass(frozen=True)
class CodeException:
    name: str
    message: str
    traceback: str


@dataclass(frozen=True)
class Picture:
    media_type: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Result:
    """The outcome of a command or code. Only `check` raises on a failure or timeout."""

    stdout: str = ""
    stderr: str = ""
    exit_code: int | None = None
    result: str | None = None
    """The last expression of the code, as text."""
    exception: CodeException | None = None
    images: list[Picture] = field(default_factory=list)
    timed_out: bool = False
    running: bool = False
    state_lost: bool = False
    truncated: bool = False
    stdout_file: str | None = None
    stderr_file: str | None = None
    duration_ms: int = 0
    notices: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not (self.exit_code or self.exception or self.timed_out)

    def check(self) -> Result:
        """Returns this result if it is ok, and otherwise raises CommandError."""
        if self.ok:
            return self
        if self.timed_out:
            reason = "It was stopped at its timeout."
        elif self.exception:
            reason = f"It raised {self.exception.name}: {self.exception.message}"
        else:
            reason = f"It ended with exit code {self.exit_code}."
        error = CommandError(f"{reason}\n{self.stderr[-2000:]}".rstrip())
        error.result = self
        raise error


class CommandError(SandboxError):
    """Raised by Result.check for a result that is not ok."""

    code = "command_failed"
    result: Result


@dataclass(frozen=True)
class LogEntry:
    type: str
    time: datetime
    details: Json
    """The whole entry, as the server sent it."""
    text: str = ""
    stream: str | None = None

    def __contains__(self, part: str) -> bool:
        return part in self.text


@dataclass(frozen=True)
class Entry:
    name: str
    type: str
    size: int


@dataclass(frozen=True)
class FileInfo:
    path: str
    type: Literal["file", "folder", "other"]
    size: int
    mode: int
    owner: str
    group: str
    modified_at: datetime
    link_target: str | None = None


@dataclass(frozen=True)
class FileChange:
    """A file that is moved gives rename under its old name, and create under its new one."""

    type: Literal["create", "write", "attributes", "rename", "remove"]
    path: str
    """Relative to the watched folder."""


@dataclass(frozen=True)
class Snapshot:
    id: str
    source: str
    created_at: datetime
    name: str | None = None


@dataclass(frozen=True)
class Checkpoint:
    name: str
    created_at: datetime


@dataclass(frozen=True)
class Lease:
    token: str = field(repr=False)
    expires_at: datetime


@dataclass(frozen=True)
class Usage:
    cpu_seconds: float
    memory_bytes: int


@dataclass(frozen=True)
class Message:
    subject: str
    data: bytes
    headers: dict[str, str] = field(default_factory=dict)
    reply_to: str | None = None

    @property
    def text(self) -> str:
        return self.data.decode()

    def json(self) -> Any:
        return json.loads(self.data)


def decode(kind: type[_T], given: Json, **converted: object) -> _T:
    values = {**given, **converted}
    known = {}
    for one in fields(kind):  # type: ignore[arg-type]
        if (value := values.get(one.name)) is not None:
            known[one.name] = decode_time(value) if "datetime" in str(one.type) else value
    return kind(**known)


def decode_time(text: str) -> datetime:
    # Python 3.10 takes neither Z nor nanoseconds.
    return datetime.fromisoformat(re.sub(r"(\.\d{6})\d+", r"\1", text).replace("Z", "+00:00"))


def decode_info(given: Json) -> SandboxInfo:
    ports = {int(port): url for port, url in given["ports"].items()}
    return decode(SandboxInfo, given, ports=ports)


def decode_result(given: Json) -> Result:
    raised = given.get("exception")
    images = [Picture(one["media_type"], base64.b64decode(one["data"])) for one in given["images"]]
    return decode(Result, given, exception=raised and decode(CodeException, raised), images=images)


def present(**values: object) -> Json:
    """Omits unset values, so that the server applies its defaults."""
    return {name: value for name, value in values.items() if value is not None}
