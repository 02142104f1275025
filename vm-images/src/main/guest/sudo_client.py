"""The sandbox's sudo. It asks the agent to run the command; sandbox_agent/sudo.py has the format.

The real sudo needs its set-user-id bit, which no-new-privileges turns off.
"""

from __future__ import annotations

import fcntl
import getopt
import json
import os
import select
import signal
import socket
import sys
import termios
import tty
from contextlib import suppress
from typing import Any

_SOCKET = "/dev/shm/.agent/sudo"
_USAGE = "usage: sudo [-EHiknsSv] [-u USER] [-g GROUP] [-D FOLDER] [NAME=VALUE]... [COMMAND]..."
_LONG_OPTIONS = {
    "--user": "-u",
    "--group": "-g",
    "--chdir": "-D",
    "--prompt": "-p",
    "--preserve-env": "-E",
    "--set-home": "-H",
    "--login": "-i",
    "--shell": "-s",
    "--non-interactive": "-n",
    "--stdin": "-S",
    "--validate": "-v",
    "--reset-timestamp": "-k",
    "--help": "-h",
    "--version": "-V",
}
_FORWARDED = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2")


def parse(words: list[str], environment: dict[str, str]) -> dict[str, Any]:
    options, kept, env = _take_options(words, environment)
    login, shell = "-i" in options, "-i" in options or "-s" in options
    if "-h" in options or "-V" in options:
        print(_USAGE)
        sys.exit(0)
    if shell and words:
        words = ["-c", " ".join(map(_escaped, words))]
    elif not shell and not words:
        if not options.keys() & {"-v", "-k", "-K"}:
            raise getopt.GetoptError("a command is needed")
        words = ["true"]
    user = options.get("-u", "root").removeprefix("#")
    return {
        "user": f"{user}:{options['-g'].removeprefix('#')}" if "-g" in options else user,
        "command": words,
        "login": login,
        "shell": shell,
        "inherited": environment if "-E" in options else {"TERM": environment.get("TERM", "dumb")},
        "env": {**kept, **env},
        "caller": environment.get("USER", str(os.getuid())),
        "cwd": os.path.abspath(options.get("-D", ".")),
    }


def _take_options(
    words: list[str], environment: dict[str, str]
) -> tuple[dict[str, str], dict[str, str], dict[str, str]]:
    """Parses options, kept variables and set variables. Leaves the command in the list."""
    options: dict[str, str] = {}
    kept: dict[str, str] = {}
    env: dict[str, str] = {}
    while words:
        name, equals, value = words[0].partition("=")
        if name == "--preserve-env" and equals:
            kept.update({key: environment[key] for key in value.split(",") if key in environment})
        elif name in _LONG_OPTIONS:
            words[:1] = [_LONG_OPTIONS[name], value] if equals else [_LONG_OPTIONS[name]]
            continue
        elif name == "--":
            del words[0]
            break
        elif name.startswith("-") and name != "-":
            # One word at a time, because variables and options may alternate.
            count = 2 if words[0].lstrip("-EHikKnsSvhV") in ("u", "g", "D", "p") else 1
            options.update(getopt.getopt(words[:count], "EHikKnsSvhVu:g:D:p:")[0])
            del words[:count]
            continue
        elif equals and name.isidentifier():
            env[name] = value
        else:
            break
        del words[0]
    return options, kept, env


def _escaped(word: str) -> str:
    """Escapes an argument as sudo does, so the shell still expands variables."""
    quoted = (
        one if one.isalnum() or one in "_-$" else "'\n'" if one == "\n" else "\\" + one
        for one in word
    )
    return "".join(quoted) or "''"


def _run(request: dict[str, Any]) -> dict[str, Any]:
    streams = [0, 1, 2]
    terminal = None
    if os.isatty(0) and os.isatty(1) and _is_in_foreground():
        # The command gets a session of its own, and a terminal can control only one.
        terminal, theirs = os.openpty()
        termios.tcsetattr(theirs, termios.TCSANOW, termios.tcgetattr(0))
        _copy_size(terminal)
        streams = [theirs, theirs, theirs if os.isatty(2) else 2]
    umask = os.umask(0o022) | 0o022
    with socket.socket(socket.AF_UNIX) as agent:
        agent.connect(_SOCKET)
        socket.send_fds(agent, [b"."], streams)
        more = {"umask": umask, "has_terminal": terminal is not None}
        agent.sendall(json.dumps({**request, **more}).encode() + b"\n")
        for name in _FORWARDED:
            if signal.getsignal(signal.Signals[name]) != signal.SIG_IGN:  # As under nohup.
                signal.signal(signal.Signals[name], lambda number, _: _forward(agent, number))
        if terminal is not None:
            _relay(terminal, agent)
        answer: dict[str, Any] = json.loads(agent.makefile("rb").readline())
    return answer


def _forward(agent: socket.socket, number: int) -> None:
    with suppress(OSError):  # The command has just ended.
        agent.send(bytes([number]))


def _is_in_foreground() -> bool:
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False


def _copy_size(terminal: int) -> None:
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, fcntl.ioctl(0, termios.TIOCGWINSZ, bytes(8)))


def _relay(terminal: int, agent: socket.socket) -> None:
    """Copies keys and output until the agent answers."""
    settings = termios.tcgetattr(0)
    signal.signal(signal.SIGWINCH, lambda *_: _copy_size(terminal))
    tty.setraw(0, termios.TCSANOW)
    os.set_blocking(terminal, False)
    keys = b""
    try:
        while True:
            watched = [terminal, agent.fileno()] + [0] * (not keys)
            readable, writable, _ = select.select(watched, [terminal] * bool(keys), [])
            if terminal in readable:
                sys.stdout.buffer.write(os.read(terminal, 1 << 16))
                sys.stdout.buffer.flush()
            elif agent.fileno() in readable:
                return
            if writable:
                keys = keys[os.write(terminal, keys) :]
            elif 0 in readable and not (keys := os.read(0, 1 << 16)):
                return
    finally:
        termios.tcsetattr(0, termios.TCSANOW, settings)


def main() -> None:
    try:
        answer = _run(parse(sys.argv[1:], dict(os.environ)))
    except getopt.GetoptError as error:
        sys.exit(f"sudo: {error}\n{_USAGE}")
    except (OSError, ValueError) as error:
        sys.exit(f"sudo: {error}")
    if "message" in answer:
        print("sudo:", answer["message"], file=sys.stderr)
    sys.exit(answer["exit_code"])


if __name__ == "__main__":
    main()
