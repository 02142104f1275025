"""Runs as root in a build, and applies an earlier build's layer to the base image.

Standard input holds the removed paths, one a line, then an empty line and the layer's archive. It
is one process, because other programs may not start while their libraries are half replaced.
"""

import os
import shutil
import sys
import tarfile


def remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


os.chdir("/")
while removed := sys.stdin.buffer.readline().rstrip(b"\n"):
    remove(removed.decode())
with tarfile.open(fileobj=sys.stdin.buffer, mode="r|") as archive:
    # The host has checked it, and links in an image may be absolute.
    archive.extraction_filter = lambda entry, _: entry
    for entry in archive:
        if not (entry.isdir() and os.path.isdir(entry.name)) or os.path.islink(entry.name):
            remove(entry.name)
        archive.extract(entry)
