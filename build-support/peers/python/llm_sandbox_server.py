"""Usage: llm_sandbox_server.py IMAGE

Starts llm-sandbox's own MCP server on a local image.
"""

import logging
import os
import sys

from container_settings import settings_for
from llm_sandbox.const import DefaultImage
from llm_sandbox.mcp_server import server


def main(image: str) -> None:
    # Its faster backend, bubblewrap, rejects a Kubernetes option that it always passes.
    os.environ.update(BACKEND="docker", COMMIT_CONTAINER="false")
    # The server has no setting for the image, nor for what an image made for it would set.
    settings = settings_for(image)
    DefaultImage.PYTHON = image
    server._get_runtime_configs = settings.copy
    logging.disable(logging.INFO)
    server.main()


if __name__ == "__main__":
    main(sys.argv[1])
