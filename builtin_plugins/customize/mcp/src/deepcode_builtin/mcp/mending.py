"""Mends a server's answers, because the `mcp` library refuses a whole one for one odd part."""

import json
from typing import Any

from deepcode_builtin.mcp.schemas import normalised

_BLOCKS = ("text", "image", "audio", "resource", "resource_link")
# The first TypeScript servers name the draft that became this version.
_VERSIONS = {"2024-10-07": "2024-11-05"}


async def mended(message: Any, call_next: Any) -> Any:
    answer = await call_next(message)
    if message.method == "initialize":
        return _greeting(answer)
    if message.method == "tools/list":
        tools = [t for t in answer.get("tools") or () if isinstance(t, dict) and t.get("name")]
        return {**answer, "tools": [_tool(tool) for tool in tools]}
    if message.method == "tools/call" and answer.get("resultType", "complete") == "complete":
        return _result(answer)
    return answer


def _greeting(answer: dict[str, Any]) -> dict[str, Any]:
    version, able = str(answer.get("protocolVersion")), _object(answer.get("capabilities"))
    return {
        **answer,
        "protocolVersion": _VERSIONS.get(version, version),
        "serverInfo": {"name": "", "version": ""},  # often incomplete, and never used
        "capabilities": {k: _object(v) for k, v in able.items() if v not in (None, False)},
    }


def _tool(tool: dict[str, Any]) -> dict[str, Any]:
    hints = _object(tool.get("annotations"))
    return {
        "name": str(tool["name"]),
        "description": str(tool.get("description") or tool.get("title") or ""),
        "inputSchema": normalised(tool.get("inputSchema")),
        "annotations": {"readOnlyHint": hints.get("readOnlyHint") is True},
        "_meta": _object(tool.get("_meta")),
    }


def _result(answer: dict[str, Any]) -> dict[str, Any]:
    result = {key: value for key, value in answer.items() if value is not None}
    blocks = result.get("content") or []
    result["content"] = [*map(_block, blocks if isinstance(blocks, list) else [blocks])]
    if not isinstance(result.get("structuredContent", {}), dict):
        result["structuredContent"] = {"result": result["structuredContent"]}
    return result


def _block(block: Any) -> Any:
    if isinstance(block, dict) and block.get("type") in _BLOCKS:
        kept = {k: v for k, v in block.items() if k != "annotations" and v is not None}
        return {"mimeType": "", **kept} if "data" in kept else kept
    text = block if isinstance(block, str) else json.dumps(block, ensure_ascii=False)
    return {"type": "text", "text": text}


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
