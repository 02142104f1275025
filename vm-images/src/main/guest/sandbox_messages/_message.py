"""The message type and the messaging errors."""

from __future__ import annotations

from dataclasses import dataclass, field


class MessagingError(Exception):
    """The broker refused something, or the connection to it ended."""


class NoRespondersError(MessagingError):
    """Nobody in the family subscribes to a request's subject."""


@dataclass(frozen=True)
class Message:
    subject: str
    data: bytes
    headers: dict[str, str] = field(default_factory=dict)
    reply_to: str | None = None
    status: int | None = None
    """Set only on the broker's own answers."""

    @property
    def text(self) -> str:
        return self.data.decode()
