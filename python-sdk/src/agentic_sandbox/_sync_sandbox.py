"""AsyncSandbox's operations as blocking calls."""

from __future__ import annotations

from ._blocking import Facade, function, function_giving, generator, method, method_giving
from ._language_server import LanguageServer
from ._models import Page, SandboxInfo
from ._process import AsyncProcess, Process
from ._sandbox import AsyncSandbox
from ._stream import Stream


def _one(inner: AsyncSandbox) -> Sandbox:
    return Sandbox(inner)


def _all(inners: list[AsyncSandbox]) -> list[Sandbox]:
    return [Sandbox(inner) for inner in inners]


def _page(inner: Page[AsyncSandbox]) -> Page[Sandbox]:
    return Page(_all(inner.sandboxes), inner.next_cursor)


def _processes(inners: list[AsyncProcess]) -> list[Process]:
    return [Process(inner) for inner in inners]


class Sandbox(Facade[AsyncSandbox]):
    """Get one from `create`, `from_name` or `list`. Leaving `with` deletes it."""

    def __init__(self, inner: AsyncSandbox) -> None:
        self._inner = inner

    create = staticmethod(function_giving(AsyncSandbox.create, _one))
    from_name = staticmethod(function_giving(AsyncSandbox.from_name, _one))
    current = staticmethod(function_giving(AsyncSandbox.current, _one))
    list = staticmethod(function_giving(AsyncSandbox.list, _all))
    page = staticmethod(function_giving(AsyncSandbox.page, _page))
    snapshots = staticmethod(function(AsyncSandbox.snapshots))
    delete_snapshot = staticmethod(function(AsyncSandbox.delete_snapshot))

    @property
    def id(self) -> str:
        return self._inner.id

    @property
    def name(self) -> str | None:
        return self._inner.name

    @property
    def info(self) -> SandboxInfo:
        """The sandbox's details, as of the last call that changed or refreshed them."""
        return self._inner.info

    @property
    def env(self) -> dict[str, str]:
        """Variables for this object's later commands, as in `sandbox.env["STAGE"] = "test"`."""
        return self._inner.env

    refresh = method(AsyncSandbox.refresh)
    usage = method(AsyncSandbox.usage)
    wait = method(AsyncSandbox.wait)
    start = method(AsyncSandbox.start)
    stop = method(AsyncSandbox.stop)
    suspend = method(AsyncSandbox.suspend)
    update = method(AsyncSandbox.update)
    resize = method(AsyncSandbox.resize)
    forward = method(AsyncSandbox.forward)
    delete = method(AsyncSandbox.delete)
    exec = method(AsyncSandbox.exec)
    run_code = method(AsyncSandbox.run_code)
    wait_for_completion = method(AsyncSandbox.wait_for_completion)
    read_file = method(AsyncSandbox.read_file)
    read_bytes = method(AsyncSandbox.read_bytes)
    write_file = method(AsyncSandbox.write_file)
    list_files = method(AsyncSandbox.list_files)
    upload = method(AsyncSandbox.upload)
    download = method(AsyncSandbox.download)
    stat = method(AsyncSandbox.stat)
    make_folder = method(AsyncSandbox.make_folder)
    move = method(AsyncSandbox.move)
    remove = method(AsyncSandbox.remove)
    snapshot = method(AsyncSandbox.snapshot)
    adopt = method(AsyncSandbox.adopt)
    checkpoint = method(AsyncSandbox.checkpoint)
    checkpoints = method(AsyncSandbox.checkpoints)
    restore = method(AsyncSandbox.restore)
    undo = method(AsyncSandbox.undo)
    delete_checkpoint = method(AsyncSandbox.delete_checkpoint)
    save_image = method(AsyncSandbox.save_image)
    expose_port = method(AsyncSandbox.expose_port)
    close_port = method(AsyncSandbox.close_port)
    lease = method(AsyncSandbox.lease)
    release = method(AsyncSandbox.release)

    watch = generator(AsyncSandbox.watch)
    logs = generator(AsyncSandbox.logs)
    stream_file = generator(AsyncSandbox.stream_file)
    spawn_child = method_giving(AsyncSandbox.spawn_child, _one)
    children = method_giving(AsyncSandbox.children, _all)
    start_process = method_giving(AsyncSandbox.start_process, Process)
    processes = method_giving(AsyncSandbox.processes, _processes)
    attach = method_giving(AsyncSandbox.attach, Stream)
    attach_process = method_giving(AsyncSandbox.attach_process, Stream)
    connect = method_giving(AsyncSandbox.connect, Stream)
    language_server = method_giving(AsyncSandbox.language_server, LanguageServer)

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *failure: object) -> None:
        self.delete()
