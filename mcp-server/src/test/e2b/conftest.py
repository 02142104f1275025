"""A server with --e2b, and the variables that `config e2b` prints for it."""

import shlex
import socket
import subprocess

import pytest
from e2b import Sandbox

from real_server import LAUNCHER, serving


@pytest.fixture(scope="session", autouse=True)
def launcher(tmp_path_factory):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run build-support/test-e2b."
    state = tmp_path_factory.mktemp("state")

    def run(*words):
        return subprocess.check_output([LAUNCHER, *words, "--state-dir", state], text=True).strip()

    with serving(state, "--e2b", "--root", "allow"), pytest.MonkeyPatch.context() as patch:
        patch.setenv("E2B_DOMAIN", "unused.invalid")
        for line in run("config", "e2b").splitlines():
            patch.setenv(*shlex.split(line)[1].split("=", 1))
        yield run


@pytest.fixture
def sandbox():
    with Sandbox.create() as created:
        yield created
