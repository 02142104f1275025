"""Carries out orders at the family's broker, and so runs only in a sandbox.

A program in a sandbox imports it. One outside sends this source to `python3 -c`, so it may need
only what every image has: Python 3.9 and sandbox_messages.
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
    """The first says that the order is carried out. An empty one is a heartbeat."""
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
