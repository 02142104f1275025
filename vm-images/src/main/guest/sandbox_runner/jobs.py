"""Does one job for the agent in a process of its own, which may use the image's packages."""

from __future__ import annotations

import json
import os

_REQUESTS_FD = 61
_REPLIES_FD = 62


def main(files: dict[str, bytes]) -> None:
    from .pictures import describe_file

    with open(_REQUESTS_FD, "rb") as requests:
        os.write(_REPLIES_FD, b"{}\n")
        reply = describe_file(json.loads(requests.readline()))
    with open(_REPLIES_FD, "w", encoding="utf-8") as replies:
        replies.write(json.dumps(reply) + "\n")
