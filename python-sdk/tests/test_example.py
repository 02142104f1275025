"""The first example of the docs, with a real build."""

import functools
import re
import uuid
import zipfile
from collections.abc import Iterator
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any

import httpx
import pytest

from agentic_sandbox import Image
from real_server import serving

PAGE = Path(__file__).parents[2] / "docs" / "python-sdk.md"
WHEEL = {
    "six.py": "ORIGIN = 'the index'",
    "six-99.dist-info/METADATA": "Metadata-Version: 2.1\nName: six\nVersion: 99\n",
    "six-99.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "six-99.dist-info/RECORD": "",
}


@pytest.fixture
def index_port(tmp_path: Path) -> Iterator[int]:
    (tmp_path / "index/six").mkdir(parents=True)
    with zipfile.ZipFile(tmp_path / "index/six/six-99-py3-none-any.whl", "w") as wheel:
        for name, text in WHEEL.items():
            wheel.writestr(name, text)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=str(tmp_path / "index"))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as index:
        Thread(target=index.serve_forever, args=(0.01,)).start()
        yield index.server_port
        index.shutdown()


@pytest.fixture
def builder(index_port: int, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    state = tmp_path / "state"
    monkeypatch.setenv("AGENTIC_SANDBOX_STATE_DIR", str(state))
    flags = ["--pool", "0", "--allow-host", "github.com", "--allow-build"]
    flags += ["--build-host", "index.test", "--route", f"index.test:80=127.0.0.1:{index_port}"]
    with serving(state, *flags):
        yield
        # The cache outlasts the server.
        url, token = ((state / name).read_text().strip() for name in ("url", "token"))
        headers = {"Authorization": f"Bearer {token}"}
        with httpx.Client(
            base_url=f"{url}/api/v1", headers=headers, timeout=None, trust_env=False
        ) as api:
            for kind in ("sandboxes", "images"):
                for one in api.get(kind).json()[kind]:
                    api.delete(f"{kind}/{one['id']}").raise_for_status()


@pytest.mark.usefixtures("builder")
def test_the_example_runs(
    monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    # Points apt and pip away from the internet, and keeps this six out of the real recipe's cache.
    offline = (
        Image.debian()
        .copy(b"", "/etc/apt/sources.list")
        .env(PIP_INDEX_URL="http://index.test", PIP_TRUSTED_HOST="index.test")
        .env(PIP_IGNORE_INSTALLED="1", RUN=str(uuid.uuid4()))
    )
    monkeypatch.setattr(Image, "debian", lambda: offline)
    example = re.findall(r"```python\n(.*?)sandbox\.delete", PAGE.read_text(), re.DOTALL)[0]
    made: dict[str, Any] = {}

    exec(example, made)

    assert capsys.readouterr().out.startswith("git version")
    assert made["sandbox"].run_code("import six; six.ORIGIN").result == "'the index'"
    log: list[str] = []
    again = offline.apt_install("git").pip_install("six").build(on_log=log.append)
    assert (again, log) == (made["sandbox"].info.image, [])
