"""Finds the best tool for a task at a toolsift gateway or deployment, and runs it.

    pip install mcp
    TOOLSIFT_API_KEY=tsk_… python find_and_run.py https://tools.example.com/mcp "look up an order" '{"id": 7}'
"""

import asyncio
import json
import os
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult


async def confirm(_context, question) -> ElicitResult:
    """toolsift asks before it runs a destructive tool."""
    answer = await asyncio.to_thread(input, f"{question.message} [y/N] ")
    return ElicitResult(action="accept", content={"approve": answer.strip().lower() == "y"})


async def main(url: str, task: str, arguments: str = "{}") -> None:
    headers = {"Authorization": f"Bearer {os.environ['TOOLSIFT_API_KEY']}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http), elicitation_callback=confirm) as client,
    ):
        reply = await client.call_tool("search_tools", {"query": task})
        found = {} if reply.is_error else json.loads(reply.content[0].text)
        # An agent would let its model choose among the tools, and write the arguments.
        if found.get("match") != "strong":
            print(f"No tool surely fits: {reply.content[0].text}")
            return
        tool = found["tools"][0]
        print(f"Running {tool['name']}")
        result = await client.call_tool(tool["callWith"], {"name": tool["name"], "arguments": json.loads(arguments)})
        for block in result.content:
            print(getattr(block, "text", f"[{block.type}]"))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
