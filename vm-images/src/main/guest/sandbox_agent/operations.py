"""The requests that the host may send. A module is compiled on its first request."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable

    from .guest import Guest
    from .link import Stream
    from .wire import Json

    Operation = Callable[[Guest, Stream, Json], Awaitable[Json]]

_MODULES = {
    "warm_up": "code",
    "ping": "code",
    "rehearse": "code",
    "compile_bundle": "bytecode",
    "set_environment": "environment",
    "accept": "network",
    "dial": "network",
    "list_served_ports": "network",
    "sync_buckets": "buckets",
    "run_start_command": "commands",
    "run_code": "code",
    "run_code_with_env": "environment",
    "execute": "commands",
    "attach_process": "attached",
    "use_file": "file_operations",
    "measure_disk": "file_operations",
    "start_watcher": "watchers",
    "read_watcher": "watchers",
    "stop_watcher": "watchers",
    "read_file": "reading",
    "write_file": "writing",
    "reserve": "writing",
    "edit_file": "editing",
    "send_file": "transfer",
    "list_folders": "transfer",
    "checksum_files": "transfer",
    "list_processes": "background",
    "await_processes": "background",
    "use_process": "background",
    "open_terminal": "terminal",
    "prepare_template": "clones",
    "resume": "clones",
    "save_variables": "clones",
    "load_variables": "clones",
    "remove_file": "clones",
    "sync": "clones",
    "end_processes": "pod",
    "measure": "pod",
    "send_system": "system_layer",
    "receive_system": "system_layer",
    "store_system": "system_layer",
    "load_system": "system_layer",
    "empty_folders": "system_layer",
    "index_files": "file_changes",
    "send_changes": "file_changes",
    "receive_changes": "file_changes",
    "digest_files": "file_changes",
    "begin_layer": "layers",
    "send_layer": "layers",
}
_found: dict[str, Operation] = {}


def find(name: str) -> Operation:
    if name not in _found:
        _found[name] = getattr(__import__(_MODULES[name], globals(), level=1), name)
    return _found[name]


def load_all() -> None:
    for name in _MODULES:
        find(name)
