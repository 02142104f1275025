"""No route works without its token, or with another tenant's."""

import json
import os
import struct
import urllib.error
import urllib.request

import pytest
from e2b import Sandbox

CONTROL_ROUTES = [
    "GET /sandboxes/{id}",
    "DELETE /sandboxes/{id}",
    "GET /sandboxes/{id}/metrics",
    "POST /v2/sandboxes/{id}/connect",
    *(
        f"POST /sandboxes/{{id}}/{action}"
        for action in ["connect", "resume", "timeout", "pause", "fork", "snapshots"]
    ),
    "DELETE /templates/{snapshot}",
]
LISTINGS = ["GET /sandboxes", "GET /v2/sandboxes", "GET /snapshots"]
PROCESS_METHODS = "Start Connect StreamInput List Update SendInput CloseStdin SendSignal"
FILE_METHODS = (
    "Stat MakeDir Move ListDir Remove WatchDir CreateWatcher GetWatcherEvents RemoveWatcher"
)
SANDBOX_ROUTES = [
    "GET /health",
    "GET /files?path=secret",
    "POST /files?path=secret",
    "POST /execute",
    "GET /contexts",
    "POST /contexts",
    "POST /contexts/python-default/restart",
    "DELETE /contexts/python-default",
    *(f"POST /process.Process/{method}" for method in PROCESS_METHODS.split()),
    *(f"POST /filesystem.Filesystem/{method}" for method in FILE_METHODS.split()),
]


def send(route, headers, body=b"{}"):
    method, path = route.split()
    url = path if "://" in path else os.environ["E2B_API_URL"] + path
    request = urllib.request.Request(
        url, body if method == "POST" else None, headers, method=method
    )
    try:
        return urllib.request.urlopen(request, timeout=60)
    except urllib.error.HTTPError as refusal:
        return refusal


def connect(sandbox, key):
    return json.load(send(f"POST /sandboxes/{sandbox.sandbox_id}/connect", {"X-API-Key": key}))


@pytest.fixture(scope="module")
def keys(launcher):
    return {name: launcher("token", "create", name, "--e2b") for name in ["owner", "other"]}


@pytest.fixture(scope="module")
def things(keys):
    with Sandbox.create(api_key=keys["owner"]) as sandbox:
        sandbox.files.write("secret", "marzipan")
        yield {"id": sandbox.sandbox_id, "snapshot": sandbox.create_snapshot().snapshot_id}
        assert sandbox.files.read("secret") == "marzipan"


@pytest.fixture(scope="module")
def tokens_of_another_sandbox(keys):
    with Sandbox.create(api_key=keys["other"]) as sandbox:
        yield connect(sandbox, keys["other"])


@pytest.mark.parametrize("route", [*CONTROL_ROUTES, *LISTINGS, "POST /sandboxes"])
def test_the_control_plane_needs_a_key(route, things):
    for headers in [{}, {"X-API-Key": "e2b_00"}]:
        assert send(route.format(**things), headers).status == 401


@pytest.mark.parametrize("route", CONTROL_ROUTES)
def test_another_tenant_and_the_operator_find_nothing(route, things, keys):
    for key in [keys["other"], os.environ["E2B_API_KEY"]]:
        assert send(route.format(**things), {"X-API-Key": key}).status == 404


@pytest.mark.parametrize("route", LISTINGS)
def test_listings_hold_only_the_tenants_own(route, things, keys):
    def shows_them(tenant):
        text = send(route, {"X-API-Key": keys[tenant]}).read().decode()
        return any(thing in text for thing in things.values())

    assert (shows_them("owner"), shows_them("other")) == (True, False)


def test_another_tenants_snapshot_is_no_template(things, keys):
    body = json.dumps({"templateID": things["snapshot"]}).encode()

    assert send("POST /sandboxes", {"X-API-Key": keys["other"]}, body).status in (403, 404)


@pytest.mark.parametrize("route", SANDBOX_ROUTES)
def test_a_sandbox_takes_only_its_own_tokens(route, things, keys, tokens_of_another_sandbox):
    for headers in [
        {},
        {"X-API-Key": keys["owner"]},
        {"X-Access-Token": tokens_of_another_sandbox["envdAccessToken"]},
        {"E2B-Traffic-Access-Token": tokens_of_another_sandbox["trafficAccessToken"]},
    ]:
        assert send(route, {"E2b-Sandbox-Id": things["id"], **headers}).status == 401


def test_a_signed_link_serves_one_file_in_one_direction_until_it_expires(sandbox):
    sandbox.files.write("a", "1")
    link = sandbox.download_url("a")

    assert send(f"GET {link}", {}).status == 200
    for route in [
        f"GET {link.replace('path=a', 'path=b')}",
        f"GET {link}&username=root",
        f"POST {link}",
        f"GET {sandbox.download_url('a', use_signature_expiration=-10)}",
        "GET /files?path=a",
    ]:
        assert send(route, {}).status == 401, route


def test_revoking_the_key_ends_its_tokens_links_and_streams(launcher):
    key = launcher("token", "create", "leaver", "--e2b")
    sandbox = Sandbox.create(api_key=key)
    sandbox.files.write("a", "1")
    headers = {
        "E2b-Sandbox-Id": sandbox.sandbox_id,
        "X-Access-Token": connect(sandbox, key)["envdAccessToken"],
        "Content-Type": "application/connect+json",
    }
    start = json.dumps({"process": {"cmd": "sleep", "args": ["600"]}}).encode()
    stream = send("POST /process.Process/Start", headers, struct.pack(">BI", 0, len(start)) + start)
    [row] = [line for line in launcher("token", "list").splitlines() if "leaver" in line]

    launcher("token", "revoke", row.split()[0])

    assert b"unauthenticated" in stream.read()
    assert send("GET /health", headers).status == 401
    assert send(f"GET {sandbox.download_url('a')}", {}).status == 401
