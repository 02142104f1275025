"""Imports inside functions and imports for type checking count too."""

import ast
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[4]


def imports_of(file: Path, package: str, modules: set[str]) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                submodule = f"{source}.{alias.name}"
                yield submodule if submodule in modules else source


def find_cycle(root: Path) -> list[str]:
    files = {
        ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): file
        for file in root.rglob("*.py")
    }
    assert files, f"{root} has no Python"
    graph = {
        name: set(imports_of(file, ".".join(file.parent.relative_to(root).parts), set(files)))
        for name, file in files.items()
    }
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []


@pytest.mark.parametrize("root", ["python-sdk/src", "vm-images/src/main/guest"])
def test_no_module_imports_itself_through_others(root: str) -> None:
    assert find_cycle(CHECKOUT / root) == []


@pytest.mark.parametrize(
    "source",
    ["import app.a", "def f():\n    from . import a", "if TYPE_CHECKING:\n    from .a import A"],
)
def test_each_kind_of_import_closes_a_cycle(tmp_path: Path, source: str) -> None:
    (tmp_path / "app").mkdir()
    (tmp_path / "app/a.py").write_text("from .b import B")
    (tmp_path / "app/b.py").write_text(source)
    assert set(find_cycle(tmp_path)) == {"app.a", "app.b"}
