"""Lets the Java tests drive the Python MCP SDK. BridgedClient describes the lines exchanged."""

import asyncio
import json
import os
import sys
from contextlib import AsyncExitStack

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client


def emit(**event):
    print(json.dumps(event), flush=True)


async def open_transport(stack, transport, target):
    if transport == "STDIO":
        return StdioServerParameters(command=target[0], args=target[1:], env=dict(os.environ))
    headers = {"Authorization": f"Bearer {os.environ['AGENTIC_SANDBOX_TOKEN']}"}
    if transport == "SSE":
        return sse_client(target[0], headers=headers)
    http = await stack.enter_async_context(httpx2.AsyncClient(headers=headers, timeout=300))
    return streamable_http_client(target[0], http_client=http)


async def call(client, request):
    async def on_progress(progress, total, message):
        emit(id=request["id"], progress=progress)

    try:
        reply = await client.call_tool(
            request["tool"], request["arguments"], progress_callback=on_progress
        )
        emit(id=request["id"], reply=reply.model_dump(mode="json", by_alias=True))
    except Exception as failure:
        emit(id=request["id"], failure=repr(failure))


async def main(era, transport, *target):
    async with AsyncExitStack() as stack:
        server = await open_transport(stack, transport, list(target))
        mode = "auto" if era == "MODERN" else "legacy"
        client = await stack.enter_async_context(Client(server, mode=mode))
        listing = await client.list_tools()
        emit(version=client.protocol_version, tools=[tool.name for tool in listing.tools])
        calls = {}
        while line := await asyncio.to_thread(sys.stdin.readline):
            request = json.loads(line)
            if request.get("cancel"):
                calls[request["id"]].cancel()
            else:
                calls[request["id"]] = asyncio.create_task(call(client, request))


asyncio.run(main(*sys.argv[1:]))
