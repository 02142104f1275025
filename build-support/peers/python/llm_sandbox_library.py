"""Usage: llm_sandbox_library.py docker IMAGE | bubblewrap

Runs each request in one llm-sandbox session that stays open.
"""

import sys

from container_settings import settings_for
from line_protocol import serve
from llm_sandbox import SandboxSession


def main(backend: str, image: str | None = None) -> None:
    options = {"image": image, "runtime_configs": settings_for(image)} if image else {}
    with SandboxSession(backend=backend, skip_environment_setup=True, **options) as session:

        def run(code: str) -> str:
            output = session.run(code)
            return str(output.stderr if output.exit_code else output.stdout)

        serve(run)


if __name__ == "__main__":
    main(*sys.argv[1:])
