"""Runs messaging operations against the family's broker. Works only inside a sandbox.

A program in a sandbox imports this module. A program outside sends its source to `python3 -c`, so
it may use only what every image has: Python 3.9 and sandbox_messages.
"""

from __future__ import annotations

import base64
import json
import sys
from collections.abc import Generator
from typing import Any

_GUEST_MODULES = "/dev/shm/.agent/python"
_HEARTBEAT_SECONDS = 0.2


def answers(order: dict[str, Any]) -> Generator[dict[str, Any], None, None]:
    """Yields answers. The first confirms the operation, and an empty one is a heartbeat."""
    # The program may have been given a PYTHONPATH of its own.
    if _GUEST_MODULES not in sys.path:
        sys.path.append(_GUEST_MODULES)
    import sandbox_messages as broker

    def encoded(message: broker.Message) -> dict[str, Any]:
        return {"message": {**vars(message), "data": base64.b64encode(message.data).decode()}}

    subject, options = order["subject"], order["options"]
    try:
        if order["action"] == "publish":
            broker.publish(subject, base64.b64decode(order["data"]), **options)
            yield {"done": True}
        elif order["action"] == "request":
            yield encoded(broker.request(subject, base64.b64decode(order["data"]), **options))
        else:
            with broker.subscribe(subject, **options) as subscription:
                yield {"done": True}
                while True:
                    try:
                        yield encoded(subscription.next(_HEARTBEAT_SECONDS))
                    except TimeoutError:
                        yield {}
    except (broker.MessagingError, TimeoutError, ValueError) as error:
        codes: dict[type, str] = {
            broker.NoRespondersError: "no_responders",
            TimeoutError: "timeout",
            ValueError: "invalid_argument",
        }
        yield {"error": {"code": codes.get(type(error), "messaging"), "message": str(error)}}


if __name__ == "__main__":
    # The server's stream has a heartbeat of its own.
    for answer in filter(None, answers(json.load(sys.stdin))):
        print(json.dumps(answer), flush=True)
