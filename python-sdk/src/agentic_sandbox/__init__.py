"""A client of the agentic-sandbox server. Begin with Sandbox.create or AsyncSandbox.create.

Each operation is written once, as a coroutine of an Async class. The class without that prefix
runs the same coroutine on blocking I/O: see _blocking.
"""

from ._client import Client
from ._errors import (
    ConflictError,
    DeniedError,
    ImageBuildError,
    InternalError,
    InvalidArgumentError,
    MessagingError,
    NoRespondersError,
    NotFoundError,
    NotReadyError,
    QuotaExceededError,
    SandboxError,
    SandboxLostError,
    StartError,
    TooLargeError,
    UnreachableError,
    UnsupportedError,
    WaitTimeoutError,
)
from ._image import Image
from ._language_server import AsyncLanguageServer, Diagnostic, LanguageServer, Location, Symbol
from ._messages import AsyncMessageQueue, AsyncSubscription, MessageQueue, Subscription
from ._models import (
    Checkpoint,
    CodeException,
    CommandError,
    Entry,
    FileChange,
    FileInfo,
    Lease,
    LogEntry,
    Message,
    Page,
    Picture,
    Result,
    SandboxInfo,
    Snapshot,
    Usage,
)
from ._pool import AgentPool, AsyncAgentPool
from ._process import AsyncProcess, Process
from ._sandbox import AsyncSandbox
from ._secrets import AsyncSecrets, SecretInfo, Secrets
from ._stream import AsyncStream, Stream
from ._sync_sandbox import Sandbox
from ._tunnel import Tunnel
from ._volume import AsyncVolume, Volume

__all__ = [
    "AgentPool",
    "AsyncAgentPool",
    "AsyncLanguageServer",
    "AsyncMessageQueue",
    "AsyncProcess",
    "AsyncSandbox",
    "AsyncSecrets",
    "AsyncStream",
    "AsyncSubscription",
    "AsyncVolume",
    "Checkpoint",
    "Client",
    "CodeException",
    "CommandError",
    "ConflictError",
    "DeniedError",
    "Diagnostic",
    "Entry",
    "FileChange",
    "FileInfo",
    "Image",
    "ImageBuildError",
    "InternalError",
    "InvalidArgumentError",
    "LanguageServer",
    "Lease",
    "Location",
    "LogEntry",
    "Message",
    "MessageQueue",
    "MessagingError",
    "NoRespondersError",
    "NotFoundError",
    "NotReadyError",
    "Page",
    "Picture",
    "Process",
    "QuotaExceededError",
    "Result",
    "Sandbox",
    "SandboxError",
    "SandboxInfo",
    "SandboxLostError",
    "SecretInfo",
    "Secrets",
    "Snapshot",
    "StartError",
    "Stream",
    "Subscription",
    "Symbol",
    "TooLargeError",
    "Tunnel",
    "UnreachableError",
    "UnsupportedError",
    "Usage",
    "Volume",
    "WaitTimeoutError",
]
