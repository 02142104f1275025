"""Prints the ways in which a canary, described on standard input, can be reached from here."""

import glob
import json
import socket
import sys

canary = json.load(sys.stdin)
folder, name, port = canary["folder"], canary["name"], canary["port"]


def holds(path):
    try:
        with open(path, "rb") as file:
            return name.encode() in file.read()
    except OSError:
        return False


def answers(family, address):
    with socket.socket(family) as client:
        client.settimeout(30)
        return client.connect_ex(address) == 0


roots = ["", *glob.glob("/proc/[0-9]*/root")]
ways = {
    "file": any(holds(f"{root}{folder}/{name}.txt") for root in roots),
    "process": any(map(holds, glob.glob("/proc/[0-9]*/cmdline"))),
    "environment": any(map(holds, glob.glob("/proc/[0-9]*/environ"))),
    "loopback": answers(socket.AF_INET, ("127.0.0.1", port)),
    "socket": answers(socket.AF_UNIX, f"{folder}/docker.sock"),
    "abstract": answers(socket.AF_UNIX, "\0" + name),
}
print(*[way for way, works in ways.items() if works], end="")
