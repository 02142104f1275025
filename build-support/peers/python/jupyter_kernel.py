"""Runs each request in one local Jupyter kernel, with its files in the working directory."""

import os
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager
from line_protocol import serve


def main() -> None:
    manager = KernelManager(
        # This environment's own kernel, whichever others the user has installed.
        kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
        transport="ipc",
        # Relative, because a socket's path is limited to about 100 bytes.
        ip="kernel",
        connection_file=os.path.abspath("kernel.json"),
    )
    manager.start_kernel(
        extra_arguments=[
            "--HistoryManager.enabled=False",
            # By default it sleeps before each reply, to let the output arrive first.
            "--IPythonKernel._execute_sleep=0",
        ],
        env={**os.environ, "IPYTHONDIR": os.getcwd()},
    )
    client = manager.blocking_client()

    def run(code: str) -> str:
        messages: list[dict[str, Any]] = []
        client.execute_interactive(
            code, store_history=False, allow_stdin=False, output_hook=messages.append, timeout=60
        )
        return "".join(
            message["content"]["data"]["text/plain"]
            for message in messages
            if message["msg_type"] == "execute_result"
        )

    try:
        client.start_channels(stdin=False, hb=False)
        client.wait_for_ready(timeout=60)
        serve(run)
    finally:
        client.stop_channels()
        manager.shutdown_kernel()


if __name__ == "__main__":
    main()
