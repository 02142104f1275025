"""Compiles the guest's code for the host, which sends it along to later sandboxes of this image."""

from __future__ import annotations

import marshal
import sys

from . import wire
from .guest import Guest
from .link import Stream


async def compile_bundle(guest: Guest, stream: Stream, request: wire.Json) -> wire.Json:
    """The data is more files in the loader's format."""
    compiled = {
        path + "c": marshal.dumps(compile(source, f"<sandbox>/{path}", "exec", optimize=2))
        for path, source in guest.files.items()
        if path.endswith(".py")
    }
    for path, content in {**compiled, "bytecode-version": sys.version.encode()}.items():
        stream.send(wire.DATA, b"%s %d\n%s" % (path.encode(), len(content), content))
    return {}
