"""Plants a file and three listeners, prints where they are, and lasts until its input ends."""

import json
import os
import socket
import sys

folder, name = sys.argv[1:]
with open(f"{folder}/{name}.txt", "w") as file:
    file.write(name)
os.chmod(file.name, 0o644)

listeners = [socket.socket(), socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)]
for listener, address in zip(listeners, [("127.0.0.1", 0), f"{folder}/docker.sock", "\0" + name]):
    listener.bind(address)
    listener.listen()
os.chmod(f"{folder}/docker.sock", 0o777)

print(
    json.dumps({"folder": folder, "name": name, "port": listeners[0].getsockname()[1]}), flush=True
)
sys.stdin.read()
