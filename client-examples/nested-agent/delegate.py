"""Gives a task to Claude Code in a child sandbox, follows its log and collects its report.

Usage, inside a sandbox of the claude-code image: python3 delegate.py "Review main.py"
"""

import argparse
import base64
import json
import os
import sys
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

Json = dict[str, Any]

REPORT = "/workspace/report.md"
# An inherited report must not pass for the agent's. Nobody is there to answer a permission prompt,
# and the child is the boundary.
AGENT = (
    f"rm -f {REPORT} && claude --print --verbose --output-format stream-json"
    ' --dangerously-skip-permissions <<<"$TASK"'
)
SHOWN_CHARACTERS = 300


def call(tool: str, **arguments: object) -> Json:
    """Calls a tool of the server, which lets a sandbox reach only itself and its descendants."""
    params = {"name": tool, "arguments": arguments}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    headers = {"Content-Type": "application/json", "Accept": "application/json"}
    request = urllib.request.Request(
        os.environ["SANDBOX_MCP_URL"], json.dumps(message).encode(), headers
    )
    with urllib.request.urlopen(request) as response:
        answer = json.load(response)
    if "error" in answer:
        sys.exit(f"{tool}: {answer['error']['message']}")
    if answer["result"].get("isError"):
        sys.exit(f"{tool}: {answer['result']['content'][0]['text']}")
    return dict(answer["result"]["structuredContent"])


def start_agent(name: str, task: str, routed: bool) -> Json:
    """The child gets a copy of the files, one host, and the use of the key but not its value."""
    api = os.environ.get("ANTHROPIC_BASE_URL", "https://api.anthropic.com")
    network = "network_internal" if routed else "network_external"
    spawned = call(
        "spawn_child",
        name=name,
        inherit="files",
        command=AGENT,
        env={"TASK": f"{task}\n\nWrite your report to {REPORT}.", "ANTHROPIC_BASE_URL": api},
        background=True,
        allowed_hosts=[urlsplit(api).netloc],
        capabilities=[network, "secret:ANTHROPIC_API_KEY"],
    )
    return dict(spawned["children"][0])


def describe(line: str) -> Iterator[str]:
    """What the agent said and did, from one line of its log."""
    try:
        event = json.loads(line)
    except ValueError:
        # The server cuts the middle out of a long burst of output.
        yield line
        return
    if event["type"] == "assistant":
        for block in event["message"]["content"]:
            if block["type"] == "text":
                yield block["text"]
            elif block["type"] == "tool_use":
                yield f"{block['name']} {json.dumps(block['input'])}"
    elif event["type"] == "result":
        yield f"{'failed' if event['is_error'] else 'finished'} after {event['num_turns']} turns"


def follow(name: str, child: Json) -> int:
    """Prints the log as it grows, and returns the agent's exit code."""
    output, unfinished = child, ""
    while True:
        *lines, unfinished = (unfinished + output.get("stdout", "")).split("\n")
        for line in filter(None, lines):
            for text in describe(line):
                print(f"[{name}] {text[:SHOWN_CHARACTERS]}")
        sys.stderr.write(output.get("stderr", ""))
        for notice in output.get("notices", []):
            print(f"[{name}] {notice}", file=sys.stderr)
        if output.get("exit_code") is not None:
            return int(output["exit_code"])
        output = call(
            "process", sandbox=child["sandbox"], process=child["process"], action="read", until="\n"
        )


def collect_report(name: str, child: Json) -> Path:
    content, offset = b"", 0
    while True:
        page = call(
            "read_file",
            sandbox=child["sandbox"],
            path=REPORT,
            encoding="base64",
            byte_offset=offset,
        )
        content += base64.b64decode(page["content"])
        if not page.get("truncated"):
            break
        offset = page["next_byte_offset"]
    copy = Path("children", name, "report.md")
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_bytes(content)
    return copy


def main() -> None:
    parser = argparse.ArgumentParser(description="Give a task to Claude Code in a child sandbox.")
    parser.add_argument("task")
    parser.add_argument("--name", default="agent", help="the child's name")
    parser.add_argument("--routed", action="store_true", help="the API's host has a --route")
    options = parser.parse_args()

    child = start_agent(options.name, options.task, options.routed)
    try:
        if exit_code := follow(options.name, child):
            sys.exit(f"The agent ended with {exit_code}.")
        print(f"The report is in {collect_report(options.name, child)}")
    finally:
        call("delete_sandbox", sandbox=child["sandbox"])


if __name__ == "__main__":
    main()
