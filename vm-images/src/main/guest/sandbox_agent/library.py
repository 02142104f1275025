"""Puts the modules that the user's code may import where PYTHONPATH names them."""

from __future__ import annotations

import os

_PACKAGE = "sandbox_messages"


def install(files: dict[str, bytes], scratch_folder: str) -> None:
    """The folder is GuestLayout.LIBRARY_FOLDER."""
    folder = scratch_folder + "/python"
    os.makedirs(f"{folder}/{_PACKAGE}", exist_ok=True)
    for path, content in files.items():
        if path.startswith(_PACKAGE + "/"):
            with open(f"{folder}/{path}", "wb") as file:
                file.write(content)
