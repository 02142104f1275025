"""Imports all that a sandbox's Pythons need, and forks once for each connection."""

from __future__ import annotations

import os
import sys

from sandbox_common.quick import loads, signal
from sandbox_runner import main as runner
from sandbox_runner.seeds import reseed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from sandbox_agent.wire import Json

_RUNNER_FILES = ("sandbox_runner/", "sandbox_common/", "bytecode-version")
_BACKLOG = 1024
_MAX_IDLE_SECONDS = 600  # Preloaded libraries take much memory.


def main(files: dict[str, bytes]) -> None:
    config = loads(files["config.json"])
    os.umask(0o022)
    if config["modules"]:
        from sandbox_runner import preloaded

        preloaded.import_all(config["modules"])
    run_runner = _prepare_runner(files)
    _import_only_from(config["tools"])

    import _socket
    import gc
    import select

    from sandbox_agent import main as agent
    from sandbox_agent import operations

    from .supervisor import supervise

    operations.load_all()
    agent.load_all()
    seccomp = bytes.fromhex(config["seccomp"])

    def run_agent(agent_config: Json) -> None:
        agent.serve(agent_config, files, run_runner)

    listener = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    listener.bind(config["socket"])
    listener.listen(_BACKLOG)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel then reaps the supervisors.
    gc.collect()
    gc.freeze()  # A collection in a child would copy every page that holds an object.
    os.write(1, b"%d\n" % os.getpid())
    idle_seconds = _MAX_IDLE_SECONDS if config["modules"] else None
    while select.select([0, listener.fileno()], [], [], idle_seconds)[0] == [listener.fileno()]:
        connection, _ = listener._accept()  # type: ignore[attr-defined]
        try:
            if not os.fork():
                listener.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                _run_and_exit(supervise, connection, seccomp, run_agent)
        except OSError as error:
            print("A sandbox could not be forked:", error, file=sys.stderr)
        os.close(connection)


def _prepare_runner(files: dict[str, bytes]) -> Callable[[], None]:
    """Records this Python's current state, which matches that of a newly started runner."""
    modules = {name: one for name, one in sys.modules.items() if __package__ not in name.split(".")}
    paths = {name: list(one.__path__) for name, one in modules.items() if hasattr(one, "__path__")}
    path, finders, executable = list(sys.path), dict(sys.path_importer_cache), sys.executable

    def run() -> None:
        # Freeing the agent's modules and files would copy every page that holds one of them.
        _kept = dict(sys.modules), dict(files)
        sys.modules.clear()
        sys.modules.update(modules)
        for name, folders in paths.items():
            modules[name].__path__ = folders
        sys.path, sys.executable, sys.dont_write_bytecode = path, executable, False
        sys.path_importer_cache.clear()
        sys.path_importer_cache.update(finders)
        for name in [name for name in files if not name.startswith(_RUNNER_FILES)]:
            del files[name]
        reseed()
        _run_and_exit(runner.main, files)

    return run


def _import_only_from(tools: str) -> None:
    """The agent must import nothing that the sandbox's user or root could have changed."""
    library = os.path.dirname(os.__file__)
    own = f"{tools}/lib/{os.path.basename(library)}"
    sys.path = [own, own + "/lib-dynload"]
    sys.path_importer_cache.clear()
    sys.executable, sys.dont_write_bytecode = tools + "/bin/python3", True
    for module in sys.modules.values():
        if hasattr(module, "__path__"):
            module.__path__ = [folder.replace(library, own) for folder in module.__path__]


def _run_and_exit(function: Callable[..., None], *arguments: object) -> None:
    """A child must never return into the code of the process that it was forked from."""
    status = 1
    try:
        function(*arguments)
        status = 0
    except SystemExit:
        pass
    except BaseException as failure:
        sys.excepthook(type(failure), failure, failure.__traceback__)
    finally:
        os._exit(status)
