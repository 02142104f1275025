"""Pickles numpy views and memory maps as references. Plain pickle would copy their data.

Saved states name this module's public functions, so those must keep their names.
"""

from __future__ import annotations

import mmap
import os
import sys
from typing import Any


def reduce(array: Any) -> tuple[Any, ...] | None:
    numpy = sys.modules["numpy"]
    if type(array) not in (numpy.ndarray, numpy.memmap, numpy.matrix, numpy.recarray):
        return None  # Other classes have state of their own, such as a mask.
    if _maps_file(array):
        order = "C" if array.flags.c_contiguous else "F"
        mode = "r+" if array.mode == "w+" else array.mode
        path = os.fspath(array.filename)
        return numpy.memmap, (path, array.dtype, mode, array.offset, array.shape, order)
    owner = array
    while isinstance(owner.base, numpy.ndarray):
        owner = owner.base
    if owner is array or not array.size or not owner.flags.forc or not _keeps_layout(owner):
        return None
    offset = _address(array) - _address(owner)
    layout = array.shape, array.dtype, offset, array.strides
    return make_view, (owner, type(array), *layout, array.flags.writeable)


def make_view(
    owner: Any, kind: Any, shape: Any, dtype: Any, offset: int, strides: Any, is_writeable: bool
) -> Any:
    numpy = sys.modules["numpy"]
    view = numpy.ndarray.__new__(kind, shape, dtype, owner, offset, strides)
    if kind is numpy.memmap:
        view.__array_finalize__(owner)  # It then flushes the owner's file.
    if not is_writeable:
        view.flags.writeable = False
    return view


def _maps_file(array: Any) -> bool:
    """A copy-on-write map holds changes that its file lacks, and a deleted file is not copied."""
    path = getattr(array, "filename", None)
    return isinstance(array.base, mmap.mmap) and bool(path and array.mode != "c") and _exists(path)


def _exists(path: Any) -> bool:
    return os.path.exists(path) and not os.fspath(path).startswith("/dev/")


def _keeps_layout(owner: Any) -> bool:
    """Loading changes a foreign byte order. Objects are pointers, and not bytes."""
    return bool(owner.dtype.isnative and not owner.dtype.hasobject)


def _address(array: Any) -> int:
    return int(array.__array_interface__["data"][0])
