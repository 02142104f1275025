"""Keeps imports in sync with the disk, and protects the runner's imports from user files."""

from __future__ import annotations

import os
import site
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any


class ImportPaths:
    def __init__(self) -> None:
        self._user_site = site.getusersitepackages()
        self._user_site_changed = 0
        # Python leaves the folder out while it does not exist, which is until the first install.
        if self._user_site not in sys.path:
            shared = [index for index, path in enumerate(sys.path) if path.endswith("-packages")]
            sys.path.insert(shared[0] if shared else len(sys.path), self._user_site)
        sys.path.insert(0, "")

    def refresh(self) -> None:
        """Makes modules and packages that appeared since the last call importable."""
        # importlib.invalidate_caches() would first import importlib.metadata, which is slow.
        for folder, finder in list(sys.path_importer_cache.items()):
            if finder is None:
                del sys.path_importer_cache[folder]
            elif invalidate := getattr(finder, "invalidate_caches", None):
                invalidate()
        try:
            changed = os.stat(self._user_site).st_mtime_ns
        except OSError:
            return
        if changed != self._user_site_changed:
            self._user_site_changed = changed
            site.addsitedir(self._user_site)  # Editable installs are .pth files.


class own_imports:  # In lower case, to read as a phrase after `with`.
    """Hides the working folder, where a user's `token.py` would break the standard library."""

    def __enter__(self) -> None:
        self._path = sys.path
        sys.path = [folder for folder in sys.path if folder not in ("", ".", os.environ.get("PWD"))]

    def __exit__(self, *_: Any) -> None:
        sys.path = self._path


class AfterImport:
    """A finder that finds nothing itself, and calls back when certain modules have been loaded."""

    def __init__(self, callbacks: dict[str, Callable[[Any], None]]) -> None:
        self._callbacks = callbacks
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._callbacks:
            return None
        specs = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not self)
        spec: Any = next(filter(None, specs), None)
        if spec and getattr(spec.loader, "name", None) == name:  # Others' loaders are shared.
            load = spec.loader.exec_module

            def load_and_call(module: ModuleType) -> None:
                load(module)
                try:
                    self._callbacks[name](module)
                except Exception:  # A user's own module may have that name.
                    return

            spec.loader.exec_module = load_and_call
        return spec
