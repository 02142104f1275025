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
from ._sync_sandbox import Sandbox
from ._volume import AsyncVolume, Volume

__all__ = [
    "AgentPool",
    "AsyncAgentPool",
    "AsyncMessageQueue",
    "AsyncProcess",
    "AsyncSandbox",
    "AsyncSubscription",
    "AsyncVolume",
    "Checkpoint",
    "Client",
    "CodeException",
    "CommandError",
    "ConflictError",
    "DeniedError",
    "Entry",
    "FileChange",
    "FileInfo",
    "Image",
    "ImageBuildError",
    "InternalError",
    "InvalidArgumentError",
    "Lease",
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
    "Snapshot",
    "StartError",
    "Subscription",
    "TooLargeError",
    "UnreachableError",
    "UnsupportedError",
    "Usage",
    "Volume",
    "WaitTimeoutError",
]
