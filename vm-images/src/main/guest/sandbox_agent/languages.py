"""Starts each language's runner and submits code to it."""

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

# Each requires only those before it.
_NODE_MODULES = ("node_modules.js", "node_edits.js", "node_pending.js", "node_runner.js")
BUILT_IN = ("python", "javascript", "typescript", "bash")


def key_of(request: wire.Json) -> str:
    """An interpreter's key: its language, and after a colon its context if that has a name."""
    language: str = "javascript" if request["language"] == "typescript" else request["language"]
    return f"{language}:{request['context']}" if request.get("context") else language


def language_of(key: str) -> str:
    return key.partition(":")[0]


def launch(guest: Guest, key: str) -> Interpreter:
    language = language_of(key)
    if language == "javascript":
        return _launch(guest, ["node", "-e", _NODE_BOOTSTRAP], _node_runner(guest))
    if language == "bash":
        return _launch(guest, ["bash", "-s"], guest.files["shells/bash_runner.sh"])
    try:
        python = find_program("python3", {"PATH": guest.image_path})
    except FileNotFoundError:
        raise _missing("python3") if language == "python" else no_kernel(language, []) from None
    return _launch_python(guest, python, "main" if language == "python" else "kernels")


def launch_job(guest: Guest) -> Interpreter:
    try:
        python = find_program("python3", {"PATH": guest.image_path})
    except FileNotFoundError:
        python = sys.executable
    return _launch_python(guest, python, "jobs")


def no_kernel(language: str, kernels: list[str]) -> RefusalError:
    return RefusalError(
        "invalid_argument",
        f"language must be one of {', '.join([*BUILT_IN, *kernels])}, not '{language}'. "
        "For another, install its Jupyter kernel, and jupyter_client for the image's Python.",
    )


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


def _launch(guest: Guest, arguments: list[str], program: bytes) -> Interpreter:
    try:
        return Interpreter(guest, arguments, program)
    except FileNotFoundError:
        raise _missing(arguments[0]) from None


def _missing(program: str) -> RefusalError:
    message = f"This sandbox has no {program}. Install it, or use exec or another language."
    return RefusalError("unsupported", message)


def _node_runner(guest: Guest) -> bytes:
    parts = [b"const own = {};"]
    for name in _NODE_MODULES:
        parts.append(
            b'own["./%s"] = ((module, require) => {%s\nreturn module.exports})'
            b"({}, (name) => own[name] ?? require(name));"
            % (name.encode(), guest.files["shells/" + name])
        )
    return b"\n".join(parts)


def _launch_python(guest: Guest, python: str, entry: str) -> Interpreter:
    loader = guest.files["loader.py"]
    parts = [b"%d\n" % len(loader), loader, f"sandbox_runner.{entry}\n".encode()]
    for path, content in guest.files.items():
        if path.startswith(("sandbox_runner/", "sandbox_common/", "bytecode-version")):
            parts += [b"%s %d\n" % (path.encode(), len(content)), content]
    return _launch(guest, [python, "-u", "-c", _PYTHON_BOOTSTRAP], b"".join([*parts, b"\n"]))


def _without_fence(code: str) -> str:
    """Strips a Markdown code fence, which models sometimes send around code."""
    if "```" not in code:
        return code
    first, _, rest = code.strip().partition("\n")
    body, _, last = rest.rpartition("\n")
    is_fenced = first.startswith("```") and "`" not in first[3:] and last.strip() == "```"
    return body + "\n" if is_fenced else code


class Submission:
    """One piece of code submitted to a runner, with its temporary files.

    Python and bash get new output pipes for each call, so that a process which an earlier call left
    running cannot write into a later result. Python keeps its pipes while no process has started.
    Node and kernels write to their interpreter's own pipes.
    """

    def __init__(
        self, guest: Guest, call: Call, interpreter: Interpreter, request: wire.Json
    ) -> None:
        self._paths: list[str] = []
        self._held: list[int] = []
        language, code = request["language"], _without_fence(request["code"])
        cell = {"code": code, "bundles": True} if request.get("bundles") else {"code": code}
        newest = guest.processes.newest_pid()
        keeps_pipes = language == "python" and 0 < newest == interpreter.call_pipes_pid
        if keeps_pipes:
            call.take_over(interpreter.call_pipes)
            self.request = wire.encode(cell) + b"\n"
            return
        if language not in ("python", "bash"):
            more = {"language": language, "timeout": call.seconds_allowed()}
            self.request = wire.encode({**cell, **more}) + b"\n"
            return
        os.makedirs(guest.scratch_folder, exist_ok=True)
        stem = f"{guest.scratch_folder}/{call.tag}"
        try:
            call.read_from(self._fifo(stem + ".out"), self._fifo(stem + ".err"))
            if language == "bash":
                self._script(f"{guest.scratch_folder}/cell-{interpreter.process.pid}.sh", code)
                self.request = stem.encode() + b"\n"
            else:
                self.request = wire.encode({**cell, "output": stem}) + b"\n"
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
