"""Servers for the tests of MCP, and ways to configure and watch them."""

import asyncio
import json
import sys
from pathlib import Path

from deepcode_sdk.mcp import McpServers
from deepcode_sdk.protocol import Notice, Shown
from deepcode_sdk.text import plain_text

BYPASS = ("--permission-mode", "bypassPermissions")
FOLDER = Path(__file__).parent


def wild(**character):
    return {
        "command": sys.executable,
        "args": ["-S", str(FOLDER / "wild_server.py"), json.dumps(character)],
    }


def listing(**servers):
    return json.dumps({"mcpServers": servers})


def configure(deepcode, **servers):
    deepcode.write("~/.deepcode/mcp.json", listing(**servers))


def states(ctx):
    return {state.name: state for state in ctx.get(McpServers).states()}


def notices(deepcode):
    return [event.text for event in deepcode.events if isinstance(event, Notice)]


def shown(deepcode):
    return plain_text([event for event in deepcode.events if isinstance(event, Shown)][-1].display)


async def until(test):
    async with asyncio.timeout(60):
        while not test():
            await asyncio.sleep(0.01)
