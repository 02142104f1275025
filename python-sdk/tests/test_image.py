import base64
import io
import json
import tarfile
from pathlib import Path

import pytest

from agentic_sandbox import Image, ImageBuildError, InvalidArgumentError, Sandbox
from scripted_server import SANDBOX, Answer, ScriptedServer

BUILDING = Answer(202, {"id": "img", "state": "building"})
LOG = Answer(body=b'{"text": "one\\n"}\n\n{"text": "two\\n"}\n')


def test_a_recipe_is_built_before_its_sandbox(scripted: ScriptedServer, tmp_path: Path) -> None:
    (tmp_path / "tool").write_bytes(b"\xff")
    (tmp_path / "tool").chmod(0o755)
    variables = {"A": "1"}
    image = Image.ubuntu("22.04").apt_install("git", "jq").pip_install("six").npm_install("ms")
    image = image.env(variables, B="2").copy(tmp_path, "/opt").run("true")
    image.run("left out")
    variables["A"] = "changed"
    ready = Answer(body={"id": "img", "state": "ready"})
    scripted.answers += [BUILDING, LOG, ready, Answer(201, SANDBOX)]
    log: list[str] = []

    Sandbox.create(image=image, on_build_log=log.append)

    assert log == ["one\n", "two\n"]
    assert json.loads(scripted.seen[0].body) == {
        "base": "ubuntu-22.04",
        "steps": [
            {"apt": ["git", "jq"]},
            {"pip": ["six"]},
            {"npm": ["ms"]},
            {"env": {"A": "1", "B": "2"}},
            {"copy": {"path": "/opt/tool", "content": "/w==", "encoding": "base64", "mode": "755"}},
            {"run": "true"},
        ],
    }
    assert json.loads(scripted.seen[-1].body) == {"spec": {"image": {"source": "img"}}}


def test_a_failed_build_shows_the_end_of_its_log(scripted: ScriptedServer) -> None:
    failed = Answer(body={"id": "img", "state": "failed", "error": "Step 1 failed."})
    scripted.answers += [BUILDING, LOG, failed]
    with pytest.raises(ImageBuildError, match=r"failed\.\none\ntwo"):
        Sandbox.create(image=Image.claude_code().run("false"))


def test_outside_the_parent_must_be_named(sandbox: Sandbox) -> None:
    assert Image.from_parent(sandbox) == Image.debian()
    with pytest.raises(InvalidArgumentError, match="no parent"):
        Sandbox.create(image=Image.from_parent())


def test_a_dockerfile_goes_with_what_its_context_does_not_ignore(
    scripted: ScriptedServer, tmp_path: Path
) -> None:
    for name in ("a.log", "keep.log", "src/b.log", "src/main.py", "build/out", "src/build/c"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / ".dockerignore").write_text("\ufeff**/*.log\r\n!keep.log\r\n/build/\r\n.*\r\n")
    (tmp_path / "Dockerfile").write_text("FROM base\n")
    scripted.answers += [Answer(202, {"id": "img", "state": "ready"})]

    assert Image.from_dockerfile(tmp_path / "Dockerfile", build_args={"A": "1"}).build() == "img"

    sent = json.loads(scripted.seen[0].body)
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(sent.pop("context")))) as context:
        files = [entry.name for entry in context if entry.isfile()]
    assert files == ["Dockerfile", "keep.log", "src/build/c", "src/main.py"]
    assert sent == {"dockerfile": "FROM base\n", "build_args": {"A": "1"}}


def test_saving_a_sandbox_asks_for_an_image_of_it(scripted: ScriptedServer) -> None:
    scripted.answers += [Answer(201, SANDBOX), Answer(202, {"id": "img", "state": "ready"})]
    sandbox = Sandbox.create()
    assert sandbox.save_image() == "img"
    assert json.loads(scripted.seen[-1].body) == {"sandbox": sandbox.id}
