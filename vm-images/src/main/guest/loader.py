"""Imports guest code straight from the stream that carries it, so no user file can replace it.

The stream holds the entry module's name on a line, then for each file a line "PATH SIZE" and its
bytes, then an empty line. The entry module's main() receives the files.

Among the files may be PATHc, the bytecode of PATH, for the Python that `bytecode-version` names.
"""

from __future__ import annotations

import marshal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import BinaryIO


class BundleImporter:
    def __init__(self, files: dict[str, bytes]) -> None:
        self._files = files

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        stem = name.replace(".", "/")
        for origin in (stem + ".py", stem + "/__init__.py"):
            if origin in self._files:
                # importlib.machinery would cost an import; every module's spec has the class.
                spec: ModuleSpec = type(sys.__spec__)(name, self, origin=origin)  # type: ignore[arg-type]
                if origin.endswith("/__init__.py"):
                    spec.submodule_search_locations = []
                return spec
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        origin = getattr(module.__spec__, "origin", "")
        if self._files.get("bytecode-version") == sys.version.encode():
            code = marshal.loads(self._files[origin + "c"])
        else:
            code = compile(self._files[origin], f"<sandbox>/{origin}", "exec")
        exec(code, module.__dict__)


def load(source: BinaryIO) -> None:
    entry = source.readline().decode().strip()
    files = {}
    while header := source.readline().split():
        files[header[0].decode()] = source.read(int(header[1]))
    sys.meta_path.insert(0, BundleImporter(files))
    __import__(entry, fromlist=["main"]).main(files)


if __name__ == "__main__":
    load(sys.stdin.buffer)
