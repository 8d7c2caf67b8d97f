"""Turns what a server returns into text and pictures for the model, within the cap."""

import asyncio
import base64
import json
import mimetypes
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from deepcode_sdk import Context, DeepCodeError, Image, ToolResult, images
from deepcode_sdk.storage import write_atomically
from deepcode_sdk.text import clean, estimate_tokens

MAX_CHARS = 390_000  # the gate cuts a result not much longer
MAX_IMAGES = 20
_SIZE = "anthropic/maxResultSizeChars"


async def of_call(ctx: Context, tool: Mapping[str, Any], answer: Mapping[str, Any]) -> ToolResult:
    text, pictures = await content(ctx, answer["content"])
    structured = answer.get("structuredContent")
    if structured is not None and not _repeats(answer["content"], text, structured):
        text = f"{text}\n{json.dumps(structured, ensure_ascii=False)}".strip()
    sizes = (part.get("_meta", {}).get(_SIZE) for part in (answer, tool))
    size = next((size for size in sizes if type(size) is int and size > 0), None)
    kept = capped(ctx, text, size)
    data = structured if isinstance(structured, dict) and kept == text else {}
    return ToolResult(kept or "(no content)", bool(answer.get("isError")), pictures, data=data)


async def content(
    ctx: Context, blocks: Iterable[Mapping[str, Any]]
) -> tuple[str, tuple[Image, ...]]:
    """Content blocks, or the contents of a resource. What the model cannot take goes to a file."""
    texts: list[str] = []
    pictures: list[Image] = []
    for outer in blocks:
        block = outer.get("resource", outer)
        if block is not outer:
            texts.append(f"[Resource {block['uri']}]")
        if "text" in block:
            texts.append(block["text"])
        elif (encoded := block.get("data", block.get("blob"))) is None:
            about = " ".join(filter(None, [block.get("name"), block.get("description")]))
            texts.append(f"[Resource link: {block['uri']}] {about}")
        else:
            try:
                data = base64.b64decode(encoded.rpartition(",")[2] + "==")
                if images.media_type(data) and len(pictures) < MAX_IMAGES:
                    pictures.append(await asyncio.to_thread(images.prepare, data))
                    texts.append(f"[Image {len(pictures)}]")
                else:
                    texts.append(_binary(ctx, data, block.get("mimeType", "")))
            except (ValueError, DeepCodeError) as error:
                texts.append(f"[Unreadable content: {error}]")
    return "\n".join(texts), tuple(pictures)


def capped(ctx: Context, text: str, chars: int | None = None) -> str:
    if chars is None:
        tokens = max(ctx.settings["mcp.maxOutputTokens"], 1)
        chars = len(text) * tokens // max(estimate_tokens(text), 1)
    if len(text) <= (chars := min(chars, MAX_CHARS)):
        return text
    try:
        rest = f"All of it is in {_saved(ctx, clean(text).encode(), '.txt')}; use Grep or Read."
    except DeepCodeError as error:
        rest = str(error)
    return f"{text[:chars]}\n[Cut after {chars:,} of {len(text):,} characters. {rest}]"


def _repeats(blocks: list[Any], text: str, structured: Any) -> bool:
    """Servers are asked to give structured content as text too, and many wrap a plain value or
    the blocks themselves. It is a repeat if the blocks have all its keys and values."""
    with suppress(ValueError, RecursionError):
        if json.loads(text) == structured:
            return True
    if isinstance(structured, dict) and list(structured) in (["result"], ["content"]):
        (structured,) = structured.values()
    whole, place = set(_atoms(blocks)), 0
    for atom in (atom for atom in _atoms(structured) if atom not in whole):
        if (found := text.find(atom, place)) < 0:
            found = text.find(json.dumps(atom, ensure_ascii=False), place)
        if (place := found) < 0:
            return False
    return bool(text)


def _atoms(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _atoms(item)
    else:
        yield value if isinstance(value, str) else json.dumps(value)


def _binary(ctx: Context, data: bytes, kind: str) -> str:
    if kind.startswith("text/") or kind == "application/json":
        return data.decode(errors="replace")
    path = _saved(ctx, data, mimetypes.guess_extension(kind) or ".bin")
    return f"[{len(data):,} bytes of {kind or 'data'}, saved as {path}]"


def _saved(ctx: Context, data: bytes, suffix: str) -> str:
    write_atomically(path := ctx.scratch / "mcp" / f"{os.urandom(6).hex()}{suffix}", data)
    return str(path)
