"""Does one job for the agent in a process of its own, which may use the image's packages."""

from __future__ import annotations

import json
import os

_REQUESTS_FD = 61
_REPLIES_FD = 62


def main(files: dict[str, bytes]) -> None:
    from . import documents, pictures

    with open(_REQUESTS_FD, "rb") as requests:
        os.write(_REPLIES_FD, b"{}\n")
        request = json.loads(requests.readline())
    if "document" in request:
        reply = documents.describe_file(request["path"], request["document"])
    else:
        reply = pictures.describe_file(request)
    with open(_REPLIES_FD, "w", encoding="utf-8") as replies:
        replies.write(json.dumps(reply) + "\n")
