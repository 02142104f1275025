"""Installs the modules that the user's code may import, and the code of sudo."""

from __future__ import annotations

import os

_PACKAGE = "sandbox_messages"
_SUDO_CLIENT = "sudo_client.py"


def install(files: dict[str, bytes], scratch_folder: str) -> None:
    """The folder is GuestLayout.LIBRARY_FOLDER."""
    folder = scratch_folder + "/python"
    os.makedirs(f"{folder}/{_PACKAGE}", exist_ok=True)
    for path, content in files.items():
        if path.startswith(_PACKAGE + "/") and not path.endswith(".pyc"):
            _write(f"{folder}/{path}", content)
    _write(f"{scratch_folder}/{_SUDO_CLIENT}", files[_SUDO_CLIENT])


def _write(path: str, content: bytes) -> None:
    with open(path, "wb") as file:
        file.write(content)
