"""Does one job for the agent in a process of its own, which may use the image's packages."""

from __future__ import annotations

import json
import os

_REQUESTS_FD = 61
_REPLIES_FD = 62


def main(files: dict[str, bytes]) -> None:
    with open(_REQUESTS_FD, "rb") as requests:
        os.write(_REPLIES_FD, b"{}\n")
        request = json.loads(requests.readline())
    reply: object
    if "buckets" in request:
        from . import buckets

        reply = buckets.sync_all(request["buckets"], request["refresh"])
    elif "document" in request:
        from . import documents

        reply = documents.describe_file(request["path"], request["document"])
    else:
        from . import pictures

        reply = pictures.describe_file(request)
    with open(_REPLIES_FD, "w", encoding="utf-8") as replies:
        replies.write(json.dumps(reply) + "\n")
