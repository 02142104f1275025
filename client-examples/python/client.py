"""Starts the server over stdio and keeps a variable between two calls.

Usage: python client.py /path/to/agentic-sandbox/bin/agentic-sandbox stdio
"""

import asyncio
import sys
from typing import Any

from mcp import Client, StdioServerParameters


async def run_code(client: Client, code: str) -> dict[str, Any]:
    reply = await client.call_tool("run_code", {"code": code})
    # Code that raises is a result with an `exception`. An error means that nothing could be run.
    if reply.is_error:
        raise RuntimeError(reply.content)
    return dict(reply.structured_content)


async def main(command: str, *arguments: str) -> None:
    async with Client(StdioServerParameters(command=command, args=list(arguments))) as client:
        await run_code(client, "prices = [12, 30]")
        total = await run_code(client, "sum(prices)")
        print("total:", total["result"])


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    asyncio.run(main(*sys.argv[1:]))
