"""Keeps the large buffers of saved variables, such as arrays, outside their pickle.

They follow it in the same file, each on a page boundary. Then comes a pickle of their offsets and
sizes, and in the last eight bytes the offset of that pickle. A sandbox that shares the file with
others maps each buffer copy-on-write, so they all share its memory until one writes to it.
"""

from __future__ import annotations

import mmap
import os
import pickle
import weakref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

_MIN_BYTES = 1 << 20
_ALIGNMENT = 1 << 16  # The largest page size of any supported machine.


class Collector:
    def __init__(self) -> None:
        self._buffers: list[pickle.PickleBuffer] = []

    def stays_in_pickle(self, buffer: pickle.PickleBuffer) -> bool:
        """A pickler's `buffer_callback`."""
        if buffer.raw().nbytes < _MIN_BYTES:
            return True
        self._buffers.append(buffer)
        return False

    def write(self, file: BinaryIO) -> None:
        places = []
        for buffer in self._buffers:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            places.append((file.tell(), file.write(buffer.raw())))
        table = file.tell()
        pickle.dump(places, file)
        file.write(table.to_bytes(8, "big"))


def read(file: BinaryIO, is_shared: bool) -> list[Any]:
    """A mapping would keep an unshared file's space on the sandbox's disk in use."""
    position = file.tell()
    file.seek(-8, os.SEEK_END)
    file.seek(int.from_bytes(file.read(), "big"))
    buffers = [(_map if is_shared else _copy)(file, *place) for place in pickle.load(file)]
    file.seek(position)
    return buffers


def _copy(file: BinaryIO, offset: int, size: int) -> Any:
    content = bytearray(size)
    file.seek(offset)
    file.readinto(content)  # type: ignore[attr-defined]
    return content


def _map(file: BinaryIO, offset: int, size: int) -> Any:
    # The mmap module keeps a descriptor, through which root could reopen the file for writing.
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)
    libc.mmap.restype = ctypes.c_void_p
    length, access = ctypes.c_size_t(size), mmap.PROT_READ | mmap.PROT_WRITE
    start = libc.mmap(None, length, access, mmap.MAP_PRIVATE, file.fileno(), ctypes.c_long(offset))
    if start == ctypes.c_void_p(-1).value:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    content = (ctypes.c_ubyte * size).from_address(start)
    weakref.finalize(content, libc.munmap, ctypes.c_void_p(start), length).atexit = False
    return memoryview(content).cast("B")
