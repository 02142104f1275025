"""Starts the server of this checkout."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

LAUNCHER = Path(__file__).resolve().parents[2] / "bin" / "agentic-sandbox"


@contextmanager
def serving(state: Path, *flags: str) -> Iterator[None]:
    command = [str(LAUNCHER), "serve", "--port", "0", "--runtime", "bubblewrap"]
    command += ["--state-dir", str(state), *flags]
    env = {name: value for name, value in os.environ.items() if name != "AGENTIC_SANDBOX_TOKEN"}
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as server:
        log = server.stderr
        assert log
        # A full pipe would stop the server.
        drain = Thread(target=log.read)
        try:
            said = ""
            while "Serving " not in said:
                line = log.readline()
                assert line, f"The server ended:\n{said}"
                said += line
            drain.start()
            yield
        finally:
            server.terminate()
            server.wait()
            if drain.is_alive():
                drain.join()
