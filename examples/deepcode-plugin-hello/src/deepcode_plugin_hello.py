"""Gives the model a tool that counts words."""

from deepcode_sdk import Tool, hookimpl, tool


@tool(read_only=True, effects=())
async def word_count(text: str) -> str:
    """Count the words in a text."""
    return str(len(text.split()))


@hookimpl
def deepcode_tools() -> list[Tool]:
    return [word_count]
