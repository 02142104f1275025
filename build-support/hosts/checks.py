"""Runs as root inside the machine that test-hosts boots. Arguments name the checks to run."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
import time
import traceback
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

EXCHANGE = Path("/mnt")
USER = "agentic-sandbox"
USER_CACHE = Path("/var/cache/agentic-sandbox")
ROOT_CACHE = Path("/root/.cache/agentic-sandbox")
TOKEN = "0123456789abcdef0123456789abcdef"
MEMORY_BYTES = 256 << 20
MAX_WAIT_SECONDS = 900
SETTINGS = {
    "JAVA_HOME": "/opt/java",
    "AGENTIC_SANDBOX_TOKEN": TOKEN,
    "AGENTIC_SANDBOX_RUNTIME": "bubblewrap",
    "AGENTIC_SANDBOX_POOL": "0",
    "AGENTIC_SANDBOX_ROOT": "allow",
    "AGENTIC_SANDBOX_ALLOW_HOST": "files.test",
    "AGENTIC_SANDBOX_SLOWDOWN": "20",
}
ENVIRONMENT = " ".join(f"-E {name}={value}" for name, value in SETTINGS.items())
AS_USER = f"{ENVIRONMENT} -E AGENTIC_SANDBOX_CACHE_DIR={USER_CACHE}"
# PAM puts the process in a session's scope, as it does for an SSH login.
LOGIN = f"systemd-run -q --uid={USER} -p PAMName=login {AS_USER}"
AS_ROOT = f"systemd-run -q -p User=root {ENVIRONMENT}"


def sh(command: str, check: bool = True) -> str:
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert not (check and done.returncode), f"{command}: {done.stdout}{done.stderr}"
    return done.stdout


def set_up() -> None:
    sh("systemctl start apparmor systemd-sysctl dbus systemd-logind systemd-user-sessions")
    sh("mkdir -p /opt/java /opt/images && cp -a /mnt/usr/local /usr/")
    for tag in ("java", "images"):
        sh(f"mount -t 9p -o ro,trans=virtio,msize=512000,cache=loose {tag} /opt/{tag}")
    sh(f"useradd --create-home {USER}")
    for cache in (USER_CACHE, ROOT_CACHE):
        (cache / "images").mkdir(parents=True)
    sh(f"chown -R {USER}: {USER_CACHE}")


def install_base_image() -> None:
    """Each server unpacks the image for its own ids."""
    archive = max(Path("/opt/images").glob("base-*/rootfs.tar"), key=lambda p: p.stat().st_mtime)
    for cache in (USER_CACHE, ROOT_CACHE):
        (cache / "images" / archive.parent.name).mkdir()
    shutil.copy(archive, USER_CACHE / "images" / archive.parent.name)
    sh(f"chown -R {USER}: {USER_CACHE}")
    sh(f"ln -s {archive.parent}/rootfs-owned {archive} {ROOT_CACHE}/images/{archive.parent.name}")
    sh(f"{LOGIN} --pipe --wait agentic-sandbox image build")


def doctor(start: str) -> Any:
    answer = json.loads(sh(f"{start} --pipe --wait agentic-sandbox doctor --json", check=False))
    return next(report for report in answer["runtimes"] if report["runtime"] == "bubblewrap")


def api(route: str, body: object = None) -> Any:
    request = urllib.request.Request(
        f"http://127.0.0.1:8080/api/v1{route}",
        None if body is None else json.dumps(body).encode(),
        {"Authorization": f"Bearer {TOKEN}"},
    )
    try:
        with urllib.request.urlopen(request, timeout=MAX_WAIT_SECONDS) as answer:
            return json.load(answer)
    except urllib.error.HTTPError as refusal:
        raise AssertionError(refusal.read()) from None


def server_pids() -> list[str]:
    return sh("pgrep -f '[c]li.Main serve'", check=False).split()


@contextmanager
def server(command: str) -> Iterator[Path]:
    """Gives the cgroup of the unit that the server is in."""
    sh(command)
    deadline = time.monotonic() + MAX_WAIT_SECONDS
    try:
        while True:
            try:
                spec = {"resources": {"memory": "256M", "vcpu": 1}}
                name = api("/sandboxes", {"spec": spec, "name": f"s{time.time_ns()}"})["name"]
                break
            except OSError:
                assert time.monotonic() < deadline, "the server does not listen"
                time.sleep(1)
        run_main_job(f"/sandboxes/{name}")
        own = Path(f"/proc/{server_pids()[0]}/cgroup").read_text().strip().removeprefix("0::")
        yield Path("/sys/fs/cgroup" + own.removesuffix("/agentic-sandbox-server"))
    finally:
        sh(f"kill {' '.join(server_pids())}", check=False)
        while server_pids():
            time.sleep(1)


def run_main_job(sandbox: str) -> None:
    command = "echo 6 > n; sudo id -u; getent hosts files.test > /dev/null && echo resolved"
    result = api(f"{sandbox}/exec", {"command": command, "timeout": 300})
    assert result["stdout"] == "0\nresolved\n", result
    result = api(f"{sandbox}/code", {"code": "int(open('n').read()) * 7", "timeout": 300})
    assert result["result"] == "42", result
    hog = f"python3 -c 'b\"x\" * {2 * MEMORY_BYTES}'"
    result = api(f"{sandbox}/exec", {"command": hog, "timeout": 300})
    assert result["exit_code"] != 0, result


def assert_limited(unit: Path, name_pattern: str) -> None:
    assert re.fullmatch(name_pattern, unit.name), unit
    [sandbox] = [path for path in unit.glob("agentic-sandbox-*-*") if path.is_dir()]
    assert (sandbox / "memory.max").read_text() == f"{MEMORY_BYTES}\n"
    assert (sandbox / "cpu.max").read_text() == "100000 100000\n"
    assert (sandbox / "cgroup.procs").read_text()
    assert "oom_kill 1" in (sandbox / "memory.events").read_text()


def apparmor() -> None:
    assert sh("sysctl -n kernel.apparmor_restrict_unprivileged_userns") == "1\n"
    report = doctor(LOGIN)
    assert "AppArmor" in report["remedy"], report
    sh(report["remedy"].partition("with: ")[2])
    assert "ephemeral call" in sh(f"{LOGIN} --pipe --wait agentic-sandbox demo")
    install_base_image()


def login() -> None:
    with server(f"{LOGIN} agentic-sandbox serve") as unit:
        assert_limited(unit, r"agentic-sandbox-\w+\.scope")


def root_unit() -> None:
    start = f"{AS_ROOT} -u as-root -p Delegate=yes -p MemoryMax=3G agentic-sandbox serve"
    with server(start) as unit:
        assert_limited(unit, r"as-root\.service")


def shipped_unit() -> None:
    sh("cp /mnt/agentic-sandbox.service /etc/systemd/system/")
    overrides = Path("/etc/systemd/system/agentic-sandbox.service.d/settings.conf")
    overrides.parent.mkdir()
    overrides.write_text(f"[Service]\nEnvironment={ENVIRONMENT.replace('-E ', '')}\n")
    with server("systemctl daemon-reload && systemctl start agentic-sandbox") as unit:
        assert_limited(unit, r"agentic-sandbox\.service")


def user_unit() -> None:
    sh(f"loginctl enable-linger {USER} && systemctl start user@$(id -u {USER})")
    start = f"systemd-run -q --user -u own -p Delegate=yes {AS_USER} agentic-sandbox serve"
    with server(f"{LOGIN} --wait {start}") as unit:
        assert_limited(unit, r"own\.service")


def unit_without_delegation() -> None:
    report = doctor(AS_ROOT)
    assert report["usable"] and report["limits"]["cpu"] == "not enforced", report
    assert "Delegate=yes" in report["remedy"], report


def main() -> None:
    sys.stdout = sys.stderr = open("/dev/console", "w", buffering=1)  # noqa: SIM115
    set_up()
    others = [login, root_unit, shipped_unit, user_unit, unit_without_delegation]
    failures = 0
    # The others need the profile that the first one installs.
    for check in [apparmor, *(c for c in others if c.__name__ in sys.argv or not sys.argv[1:])]:
        began = time.monotonic()
        try:
            check()
            print(f"ok {check.__name__} ({time.monotonic() - began:.0f} s)")
        except Exception:
            failures += 1
            print(f"FAILED {check.__name__}", traceback.format_exc(), sh("journalctl -n 30 -o cat"))
    if not failures:
        (EXCHANGE / "passed").touch()


if __name__ == "__main__":
    main()
