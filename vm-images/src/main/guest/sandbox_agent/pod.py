"""Requests for a Pod's agent, which is the host's only access to the container."""

from __future__ import annotations

from . import wire
from .guest import Guest
from .link import Stream

_CGROUP = "/sys/fs/cgroup/"


async def end_processes(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    await guest.processes.kill(None)
    return {}


async def measure(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    try:
        return {"cpu_ns": 1000 * _number("cpu.stat", 1), "memory": _number("memory.current")}
    except FileNotFoundError:  # cgroup v1
        return {
            "cpu_ns": _number("cpuacct/cpuacct.usage"),
            "memory": _number("memory/memory.usage_in_bytes"),
        }


def _number(name: str, word: int = 0) -> int:
    with open(_CGROUP + name) as file:
        return int(file.read().split()[word])
