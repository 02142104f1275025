"""Runs each request as a command in a new sandbox, through E2B's SDK. An empty one kills them."""

import os

from e2b import Sandbox
from line_protocol import serve


def main() -> None:
    # Without both, the SDK would call E2B's cloud.
    assert os.environ["E2B_API_URL"] == os.environ["E2B_SANDBOX_URL"]
    created: list[Sandbox] = []

    def run(command: str) -> str:
        if command:
            created.append(Sandbox.create())
            return str(created[-1].commands.run(command).stdout)
        while created:
            created.pop().kill()
        return ""

    serve(run)


if __name__ == "__main__":
    main()
