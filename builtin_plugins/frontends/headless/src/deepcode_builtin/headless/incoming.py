"""Reads what a host program sends. Whatever is malformed raises a `DeepCodeError`."""

import base64
import json
from collections.abc import Mapping
from typing import Any, TypeVar

from deepcode_builtin.headless.link import MAX_LINE_BYTES
from deepcode_sdk import DeepCodeError, Image, images
from deepcode_sdk.protocol import Submit
from deepcode_sdk.text import clean, gist

T = TypeVar("T")
_KINDS = {str: "a string", bool: "true or false", dict: "an object", list: "a list"}


def message_of(line: bytes) -> dict[str, Any]:
    if len(line) > MAX_LINE_BYTES:
        raise DeepCodeError(f"It is longer than {MAX_LINE_BYTES >> 20} MB.")
    try:
        message = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise DeepCodeError(f"It is not JSON in UTF-8 ({gist(str(error), 100)}).") from None
    if not isinstance(message, dict):
        raise DeepCodeError("It must be a JSON object.")
    return message


def field(given: object, name: str, kind: type[T], default: T | None = None) -> T:
    """A field of an object, which must be there unless it has a `default`."""
    value = given.get(name) if isinstance(given, Mapping) else None
    value = default if value is None else value
    if not isinstance(value, kind):
        raise DeepCodeError(f'"{name}" must be {_KINDS[kind]}.')
    return value


def prompt_of(line: Mapping[str, Any]) -> Submit:
    message = field(line, "message", dict)
    content = message.get("content")
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else None
    texts, pictures = [], []
    for block in blocks or field(message, "content", list):
        if (kind := field(block, "type", str)) == "text":
            texts.append(field(block, "text", str))
        elif kind == "image":
            pictures.append(_image(field(block, "source", dict)))
        else:
            raise DeepCodeError(f"A prompt holds text and image blocks, not {gist(kind, 40)!r}.")
    if not ((text := clean("\n\n".join(texts))).strip() or pictures):
        raise DeepCodeError("The prompt is empty.")
    return Submit(text, tuple(pictures), verbatim=field(line, "client_composed", bool, False))


def _image(source: Mapping[str, Any]) -> Image:
    try:
        data = base64.b64decode(source["data"])
    except (KeyError, ValueError, TypeError):
        raise DeepCodeError('The "source" of an image must have its "data" in base64.') from None
    return images.prepare(data)
