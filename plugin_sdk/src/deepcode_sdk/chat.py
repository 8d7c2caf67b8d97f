"""The Chat Completions format: encodes requests, and assembles replies from their chunks."""

import base64
import json
import weakref
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from deepcode_kernel.errors import DeepCodeError
from deepcode_kernel.plain import clean
from deepcode_kernel.protocol import Delta
from deepcode_kernel.values import Epoch, Image, Message, Reply, Request, ToolCall, Usage, new_id
from deepcode_sdk import images

__all__ = ["Assembly", "body", "encode", "thinking"]

NO_VISION = "[An image was left out: this model cannot see images.]"
_CHANNELS: tuple[tuple[Any, tuple[str, ...]], ...] = (
    ("reasoning", ("reasoning_content", "reasoning")),
    ("text", ("content",)),
)
_prefixes: dict[int, tuple[bytes, list[bytes]]] = {}  # by identity, since schemas have no hash


def encode(
    message: Message, *, vision: bool, reasoning: bool = True, errors: bool = False
) -> bytes:
    """A message in a form that no service refuses, whatever it holds.

    With `reasoning`, every assistant message carries `reasoning_content`, as DeepSeek demands.
    With `errors`, a tool's result carries `is_error`, which is for a proxy to read and remove.
    """
    wire: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.role == "assistant":
        if reasoning:
            wire["reasoning_content"] = message.reasoning
        if message.calls:
            wire["tool_calls"] = [_call(call) for call in message.calls]
    elif message.images:
        wire["content"] = _content(message, vision)
    if message.role == "tool":
        wire["tool_call_id"] = message.call_id
        if errors:
            wire["is_error"] = message.is_error
    return _dump(wire)


def thinking(effort: str) -> dict[str, Any]:
    """The fields of a request by which DeepSeek's models are told how hard to think."""
    if effort == "none":
        return {"thinking": {"type": "disabled"}}
    return {"thinking": {"type": "enabled"}, "reasoning_effort": effort}


def body(request: Request, fields: Mapping[str, Any], stream: bool) -> bytes:
    """The JSON of a request, joined from its encoded messages, with a provider's own `fields`."""
    epoch = request.epoch
    head: dict[str, Any] = {"model": epoch.model, **fields, "stream": stream}
    if stream:
        head["stream_options"] = {"include_usage": True}
    if request.max_tokens:
        head["max_tokens"] = request.max_tokens
    tools, system = _prefix(epoch)
    messages = b",".join([*system, *request.encoded])
    return b"".join([_dump(head)[:-1], tools, b',"messages":[', messages, b"]}"])


def _prefix(epoch: Epoch) -> tuple[bytes, list[bytes]]:
    """The tools and the system message, which are encoded once an epoch."""
    if (known := _prefixes.get(key := id(epoch))) is None:
        specs = (
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in epoch.tools
        )
        tools = [{"type": "function", "function": spec} for spec in specs]
        system = [_dump({"role": "system", "content": epoch.system})] if epoch.system else []
        known = _prefixes[key] = b',"tools":' + _dump(tools) if tools else b"", system
        weakref.finalize(epoch, _prefixes.pop, key)
    return known


class _Draft:
    """A tool call that is still arriving."""

    def __init__(self) -> None:
        self.id = self.name = ""
        self.arguments: list[str] = []


class Assembly:
    """Builds one reply from the chunks of a stream, or from one whole response."""

    def __init__(self, on_delta: Callable[[Delta], None]) -> None:
        self.finish = ""
        self._on_delta = on_delta
        self._texts: dict[str, list[str]] = {"text": [], "reasoning": []}
        self._drafts: list[_Draft] = []
        self._by_index: dict[object, _Draft] = {}
        self._usage = Usage()

    def add(self, chunk: Mapping[str, Any]) -> bool:
        """Take a chunk in, and say whether it brought the reply any further."""
        if usage := _object(chunk.get("usage")):
            self._usage = _usage(usage)
        choice = next(iter(_objects(chunk.get("choices"))), {})
        whole = {} if choice.get("delta") else _object(choice.get("message"))
        delta, moved = whole or _object(choice.get("delta")), False
        for channel, names in _CHANNELS:
            for name in names:
                if text := _text(delta.get(name)):
                    self._texts[channel].append(text)
                    self._on_delta(Delta(channel, text))
                    moved = True
                    break
        for place, part in enumerate(_objects(delta.get("tool_calls"))):
            moved |= self._add_call({**part, "index": place} if whole else part)
        self.finish = _text(choice.get("finish_reason")) or self.finish
        return moved

    def conclude(self) -> None:
        """The service says that it is done, but has given no reason."""
        self.finish = "tool_calls" if self._drafts else "stop"

    def reply(self, used_ids: set[str]) -> Reply:
        """The reply so far. Its calls get ids that are not among `used_ids`, and join them."""
        calls = []
        for draft in (draft for draft in self._drafts if draft.name or draft.arguments):
            name = draft.id if draft.id and draft.id not in used_ids else f"call_{new_id()}"
            used_ids.add(name)
            calls.append(ToolCall(clean(name), draft.name, "".join(draft.arguments)))
        text, reasoning = (clean("".join(self._texts[name])) for name in ("text", "reasoning"))
        return Reply(text, reasoning, tuple(calls), self.finish, self._usage)

    def _add_call(self, part: Mapping[str, Any]) -> bool:
        function = _object(part.get("function"))
        given, name = _text(part.get("id")), _text(function.get("name"))
        index = str(part.get("index"))
        draft = self._by_index.get(index)
        # Some servers give every call the same index, or none: a new id and name open a new call.
        if draft is None or (name and draft.name and given and given != draft.id):
            draft = self._by_index[index] = _Draft()
            self._drafts.append(draft)
        opened = bool(name and not draft.name)
        draft.id, draft.name = draft.id or given, draft.name or name
        piece = function.get("arguments")
        if piece := json.dumps(piece) if isinstance(piece, dict) else _text(piece):
            draft.arguments.append(piece)
        return opened or bool(piece)


def _dump(data: object) -> bytes:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def _call(call: ToolCall) -> dict[str, Any]:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(constant)

    # Broken arguments draw a 400 from many servers, and would teach DeepSeek's models a wrapper.
    try:
        valid = isinstance(json.loads(call.arguments, parse_constant=refuse), dict)
    except (ValueError, RecursionError):
        valid = False
    function = {"name": call.name or "unnamed", "arguments": call.arguments if valid else "{}"}
    return {"id": call.id, "type": "function", "function": function}


def _content(message: Message, vision: bool) -> str | list[dict[str, Any]]:
    parts = [{"type": "text", "text": message.text}] if message.text else []
    parts += [_picture(image, vision) for image in message.images]
    only_text = all(part["type"] == "text" for part in parts)
    return "\n".join(part["text"] for part in parts) if only_text else parts


def _picture(image: Image, vision: bool) -> dict[str, Any]:
    if not vision:
        return {"type": "text", "text": NO_VISION}
    try:
        image = images.prepare(base64.b64decode(image.data), "It")
    except (DeepCodeError, ValueError) as error:
        return {"type": "text", "text": f"[An image was left out. {error}]"}
    url = f"data:{image.media_type};base64,{image.data}"
    return {"type": "image_url", "image_url": {"url": url}}


def _usage(data: Mapping[str, Any]) -> Usage:
    cached = _object(data.get("prompt_tokens_details")).get("cached_tokens")
    hit = _count(data.get("prompt_cache_hit_tokens")) or _count(cached)
    miss = max(
        _count(data.get("prompt_tokens")) - hit, _count(data.get("prompt_cache_miss_tokens"))
    )
    thought = _object(data.get("completion_tokens_details")).get("reasoning_tokens")
    return Usage(hit, miss, _count(data.get("completion_tokens")), _count(thought))


# Relays send null, or some other type, in every field. What is not as specified counts as absent.
def _object(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _objects(value: object) -> list[Mapping[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _count(value: object) -> int:
    return value if isinstance(value, int) and value > 0 else 0


def _text(value: object) -> str:
    if not isinstance(value, list):
        return value if isinstance(value, str) else ""
    return "".join(_text(part.get("text")) for part in _objects(value))
