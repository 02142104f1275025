"""The SDK's exceptions, which carry the server's error codes."""

from __future__ import annotations

from typing import Any


class SandboxError(Exception):
    """`status` is the HTTP status, where the server refused with one."""

    code = "error"
    status: int | None = None


class InvalidArgumentError(SandboxError, ValueError):
    code = "invalid_argument"


class NotFoundError(SandboxError):
    code = "not_found"


class ConflictError(SandboxError):
    code = "conflict"


class DeniedError(SandboxError):
    code = "denied"


class TooLargeError(SandboxError):
    code = "too_large"


class QuotaExceededError(SandboxError):
    code = "quota_exceeded"


class NotReadyError(SandboxError):
    code = "not_ready"


class UnsupportedError(SandboxError):
    code = "unsupported"


class SandboxLostError(SandboxError):
    code = "sandbox_lost"


class InternalError(SandboxError):
    code = "internal"


class UnreachableError(SandboxError):
    """No complete response arrived. The server may still have acted on the request."""

    code = "unreachable"


class WaitTimeoutError(SandboxError, TimeoutError):
    """A wait timed out. The operation itself continues."""

    code = "timeout"


class StartError(SandboxError):
    code = "start_failed"


class ImageBuildError(SandboxError):
    code = "build_failed"


class MessagingError(SandboxError):
    """The broker refused something, or the connection to it ended."""

    code = "messaging"


class NoRespondersError(MessagingError):
    code = "no_responders"


_KINDS: list[type[SandboxError]] = [*SandboxError.__subclasses__(), NoRespondersError]
_BY_CODE = {kind.code: kind for kind in _KINDS}


def refusal(error: dict[str, Any], status: int | None = None) -> SandboxError:
    """Builds the exception for an error code. An unknown code uses the base class."""
    made = _BY_CODE.get(error["code"], SandboxError)(error["message"])
    made.code, made.status = error["code"], status
    return made
