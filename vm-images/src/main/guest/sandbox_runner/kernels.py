"""The runner for a language that a Jupyter kernel provides. It uses main.py's protocol."""

from __future__ import annotations

import json
import os
import queue
import re
import signal
import sys
from collections.abc import Callable
from typing import Any

from .clipping import clip
from .display import Display

_REQUESTS_FD = 61
_REPLIES_FD = 62
_POLL_SECONDS = 0.1
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def main(files: dict[str, bytes]) -> None:
    for fd in (_REQUESTS_FD, _REPLIES_FD):
        os.set_inheritable(fd, False)
    kernel = Kernel()
    with open(_REQUESTS_FD, "rb") as requests, open(_REPLIES_FD, "w", buffering=1) as replies:
        print("{}", file=replies)
        for request in map(json.loads, requests):
            if request.get("action") == "start":
                reply = kernel.start(request["language"], request["folder"], request["timeout"])
            else:
                reply = (
                    kernel.run(request["code"], "bundles" in request) if "code" in request else {}
                )
            print(json.dumps(reply), file=replies)


class Kernel:
    def __init__(self) -> None:
        self._manager: Any = None
        self._client: Any = None
        self._display = Display()
        self._is_interrupted = False

    def start(self, language: str, folder: str, timeout: float) -> dict[str, object]:
        """If no kernel has that name or language, the reply lists those that there are."""
        try:
            from jupyter_client.kernelspec import KernelSpecManager
            from jupyter_client.manager import KernelManager
        except ImportError:
            return {"kernels": []}
        specs = KernelSpecManager().get_all_specs()
        languages = {name: one["spec"]["language"].lower() for name, one in sorted(specs.items())}
        names = [language] if language in specs else [n for n in specs if languages[n] == language]
        if not names:
            return {"kernels": [name for name in specs if name != "python3"]}
        path = f"{folder}/kernel-{os.getpid()}.json"
        self._manager = KernelManager(kernel_name=min(names), connection_file=path)
        try:
            self._manager.start_kernel()
            self._client = self._manager.blocking_client()
            self._client.start_channels(stdin=False, hb=False)
            self._client.wait_for_ready(timeout)
        except (OSError, RuntimeError) as failure:
            return {"failure": str(failure)}
        signal.signal(signal.SIGINT, self._interrupt)
        return {}

    def run(self, code: str, keeps_bundles: bool) -> dict[str, object]:
        self._display.keeps_bundles = keeps_bundles
        self._is_interrupted = False
        request_id = self._client.execute(code, allow_stdin=False, stop_on_error=False)
        reply: dict[str, object] = {}
        while True:
            message = self._next_message(self._client.get_iopub_msg)
            kind, content = message["msg_type"], message["content"]
            if kind == "stream":
                stream = sys.stderr if content["name"] == "stderr" else sys.stdout
                stream.write(content["text"])
            elif kind in ("display_data", "update_display_data"):
                self._display.publish(content["data"])
            elif kind == "execute_result":
                reply["result"] = clip(self._display.render(content["data"]))
            elif kind == "error":
                reply["exception"] = _describe(content)
            elif content.get("execution_state") == "idle" and _answers(message, request_id):
                break
        while not _answers(message := self._next_message(self._client.get_shell_msg), request_id):
            continue
        if message["content"].get("ename"):  # Not every failure is published.
            reply.setdefault("exception", _describe(message["content"]))
        return {**reply, **self._display.take()}

    def _next_message(self, receive: Callable[..., Any]) -> Any:
        while True:
            if self._is_interrupted:
                self._is_interrupted = False
                self._manager.interrupt_kernel()
            try:
                return receive(timeout=_POLL_SECONDS)
            except queue.Empty:
                if not self._manager.is_alive():
                    code = self._manager.provisioner.process.returncode
                    os._exit(code if code >= 0 else 128 - code)

    def _interrupt(self, *_: object) -> None:
        self._is_interrupted = True


def _answers(message: Any, request_id: str) -> bool:
    return bool(message["parent_header"].get("msg_id") == request_id)


def _describe(error: dict[str, Any]) -> dict[str, object]:
    traceback = _COLOUR.sub("", "\n".join(error.get("traceback") or []))
    message = str(error.get("evalue", ""))
    return {"name": error["ename"], "message": clip(message), "traceback": clip(traceback)}
