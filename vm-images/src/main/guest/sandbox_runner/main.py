"""Takes requests from the agent, one line of JSON each, and answers with one line."""

from __future__ import annotations

import os
import sys

from sandbox_common.quick import dumps, loads

from .cells import Session
from .imports import ImportPaths, own_imports
from .seeds import reseed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_REQUESTS_FD = 61
_REPLIES_FD = 62
# Copies of a call's pipes, since the user's code may close or replace 1 and 2.
_OUTPUTS = ((59, 1, ".out", "stdout"), (60, 2, ".err", "stderr"))
# Copies of the process's own pipes. The agent gives what they carry to the next call.
_OWN_OUTPUTS = ((57, 1), (58, 2))


def main(files: dict[str, bytes]) -> None:
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    for copy, *_ in _OUTPUTS:  # Taken now, before one of the user's files can get the number.
        os.dup2(nothing, copy, inheritable=False)
    os.close(nothing)
    for copy, fd in _OWN_OUTPUTS:
        os.dup2(fd, copy, inheritable=False)
    for fd in (_REQUESTS_FD, _REPLIES_FD):
        os.set_inheritable(fd, False)
    paths = ImportPaths()
    session = Session(paths)
    pid = os.getpid()
    with open(_REQUESTS_FD, "rb") as requests, open(_REPLIES_FD, "wb") as replies:
        reply: dict[str, object] = {}
        while True:
            replies.write(dumps(reply) + b"\n")
            replies.flush()
            session.wait_for(_REQUESTS_FD)
            if not (line := requests.readline()):
                return
            request = loads(line)
            if "action" in request:
                reply = _act(request, session, paths)
                continue
            _write_to(request.get("output"))
            if getattr(sys.stdin, "closed", False):  # exit() closes it.
                sys.stdin = open(os.devnull)  # noqa: SIM115
            paths.refresh()
            reply = session.run(request["code"], "bundles" in request)
            _flush_output()
            if os.getpid() != pid:
                os._exit(0)  # The code forked, and this is the copy.
            for copy, fd in _OWN_OUTPUTS:
                os.dup2(copy, fd)


def _act(request: dict[str, Any], session: Session, paths: ImportPaths) -> dict[str, object]:
    """Serves the agent's own requests, which are no cells."""
    try:
        if request["action"] == "environment":
            session.environment.give(request["env"])
        elif request["action"] == "preload":
            with own_imports():
                for name in request["modules"]:
                    __import__(name)
        elif request["action"] == "recount":
            session.recount()
        elif request["action"] == "reseed":
            reseed()
        else:
            with own_imports():
                from . import preloaded, variables
            if request["action"] == "save":
                left = variables.save(session, request["path"])
                return {"left": left, "modules": sorted(sys.modules.keys() & request["modules"])}
            paths.refresh()
            try:
                return {"left": variables.load(session, request["path"])}
            except preloaded.OutdatedError:
                return {"is_outdated": True}
    except Exception as failure:  # The user's code may have replaced anything.
        return {"failure": repr(failure)}
    return {}


def _write_to(stem: str | None) -> None:
    """Redirects output to the pipes named by `stem`, or with None to the last call's pipes."""
    for copy, fd, suffix, name in _OUTPUTS:
        if stem:
            pipe = os.open(stem + suffix, os.O_WRONLY)
            if pipe != copy:
                os.dup2(pipe, copy, inheritable=False)
                os.close(pipe)
        os.dup2(copy, fd)
        if getattr(getattr(sys, name), "closed", False):
            setattr(sys, name, open(fd, "w", buffering=1, closefd=False))  # noqa: SIM115


def _flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except Exception:  # The user's code may have put anything there.
            continue
