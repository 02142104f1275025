"""The wheel, in a sandbox."""

import importlib.util
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from agentic_sandbox import Sandbox

HERE = Path(__file__).parent
NEEDED = ("httpx", "httpcore", "h11", "anyio", "certifi", "idna", "typing_extensions")


def test_an_agent_makes_children_and_talks_to_them(sandbox: Sandbox, tmp_path: Path) -> None:
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", str(tmp_path)]
    subprocess.run(build, cwd=HERE.parent, check=True)
    library = tmp_path / "library"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert "agentic_sandbox/py.typed" in wheel.namelist()
        wheel.extractall(library)
    for name in NEEDED:
        found = importlib.util.find_spec(name)
        assert found and found.origin
        if found.submodule_search_locations:
            ignored = shutil.ignore_patterns("__pycache__")
            shutil.copytree(Path(found.origin).parent, library / name, ignore=ignored)
        else:
            shutil.copy(found.origin, library)
    sandbox.upload(library, "/tmp/library")
    sandbox.upload(HERE / "agent_inside.py", "agent_inside.py")

    result = sandbox.exec(
        "python3 -W error agent_inside.py", env={"PYTHONPATH": "/tmp/library"}, timeout=120
    )

    assert (result.stderr, result.stdout) == ("", f"{sandbox.id}\n")
    assert sandbox.children() == []
