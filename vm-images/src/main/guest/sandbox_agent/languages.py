"""How each language's runner is started and spoken to."""

from __future__ import annotations

import os
import sys

from . import wire
from .call import Call
from .errors import RefusalError
from .guest import Guest
from .interpreter import Interpreter
from .processes import find_program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# The working folder must not be searched while the runner imports what it needs.
_PYTHON_BOOTSTRAP = (
    "import sys;sys.path[:]=filter(None,sys.path);"
    "exec(sys.stdin.buffer.read(int(sys.stdin.buffer.readline())),{'__name__':'__main__'})"
)
_NODE_BOOTSTRAP = "new Function('require',require('fs').readFileSync(0,'utf8'))(require)"
_PYTHON_ENTRIES = {"python": b"sandbox_runner.main\n", "job": b"sandbox_runner.jobs\n"}


def launch(guest: Guest, language: str) -> Interpreter:
    if language in _PYTHON_ENTRIES:
        arguments = [_find_python(guest, language), "-u", "-c", _PYTHON_BOOTSTRAP]
        program = _python_runner(guest, _PYTHON_ENTRIES[language])
    elif language == "javascript":
        arguments, program = (
            ["node", "-e", _NODE_BOOTSTRAP],
            guest.files["shells/node_imports.js"] + guest.files["shells/node_runner.js"],
        )
    else:
        arguments, program = ["bash", "-s"], guest.files["shells/bash_runner.sh"]
    try:
        return Interpreter(guest, arguments, program)
    except FileNotFoundError:
        raise _missing(arguments[0]) from None


def launch_first_python(guest: Guest, runner: Callable[[], None] | None = None) -> None:
    """An image needs no Python, so a failure is left for the first cell to report."""
    try:
        guest.interpreters["python"] = (
            Interpreter(guest, runner, b"") if runner else launch(guest, "python")
        )
    except (RefusalError, OSError):
        return


def launch_node_early(guest: Guest) -> None:
    """For a sandbox that waits in the pool. A failure is left for the first cell to report."""
    try:
        guest.interpreters["javascript"] = launch(guest, "javascript")
    except (RefusalError, OSError):
        return
    guest.early_node = node_identity(guest)


def node_identity(guest: Guest) -> tuple[str, int]:
    try:
        path = find_program("node", guest.environment)
        return path, os.stat(path).st_ctime_ns
    except OSError:
        return "", 0


def _find_python(guest: Guest, language: str) -> str:
    try:
        return find_program("python3", {"PATH": guest.image_path})
    except FileNotFoundError:
        if language == "job":
            return sys.executable
        raise _missing("python3") from None


def _missing(program: str) -> RefusalError:
    message = f"This sandbox has no {program}. Install it, or use exec or another language."
    return RefusalError("unsupported", message)


def _python_runner(guest: Guest, entry: bytes) -> bytes:
    loader = guest.files["loader.py"]
    parts = [b"%d\n" % len(loader), loader, entry]
    for path, content in guest.files.items():
        if path.startswith(("sandbox_runner/", "sandbox_common/", "bytecode-version")):
            parts += [b"%s %d\n" % (path.encode(), len(content)), content]
    return b"".join([*parts, b"\n"])


class Submission:
    """One piece of code on its way to a runner, with the files that it needs meanwhile.

    Python and bash get new output pipes for each call, so that a process which an earlier call
    left running cannot write into a later result. Python keeps its pipes while no process has
    started. Node cannot swap its descriptors.
    """

    def __init__(
        self, guest: Guest, call: Call, interpreter: Interpreter, language: str, code: str
    ) -> None:
        self._paths: list[str] = []
        self._held: list[int] = []
        newest = guest.processes.newest_pid()
        keeps_pipes = language == "python" and 0 < newest == interpreter.call_pipes_pid
        if keeps_pipes:
            call.take_over(interpreter.call_pipes)
        if keeps_pipes or language == "javascript":
            self.request = wire.encode({"code": code}) + b"\n"
            return
        os.makedirs(guest.scratch_folder, exist_ok=True)
        stem = f"{guest.scratch_folder}/{call.tag}"
        try:
            call.read_from(self._fifo(stem + ".out"), self._fifo(stem + ".err"))
            if language == "bash":
                self._script(f"{guest.scratch_folder}/cell.sh", code)
                self.request = stem.encode() + b"\n"
            else:
                self.request = wire.encode({"code": code, "output": stem}) + b"\n"
                interpreter.call_pipes, interpreter.call_pipes_pid = call.pumps, newest
        except OSError:
            self.close()
            raise

    def close(self) -> None:
        for fd in self._held:
            os.close(fd)
        for path in self._paths:
            try:
                os.unlink(path)
            except OSError:
                continue

    def _fifo(self, path: str) -> int:
        os.mkfifo(path, 0o600)
        self._paths.append(path)
        reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        # With a writer held, the pipe cannot end before the runner has opened it.
        self._held.append(os.open(path, os.O_WRONLY))
        return reader

    def _script(self, path: str, code: str) -> None:
        self._paths.append(path)
        with open(path, "wb") as script:
            script.write(code.encode(errors="replace"))
