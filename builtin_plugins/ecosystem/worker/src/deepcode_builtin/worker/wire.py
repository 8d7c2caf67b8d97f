"""The messages between DeepCode and a worker: JSON, each with its length in front."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn, get_args

import attrs

import deepcode_sdk as sdk
from deepcode_sdk import DeepCodeError, ModelError, ToolError, from_plain, protocol, to_plain
from deepcode_sdk.composer import Candidate
from deepcode_sdk.doctor import Finding

HEADER_BYTES = 4
MAX_MESSAGE_BYTES = 32 * 1024 * 1024
MAX_ERROR_CHARS = 400_000
_VALUES: dict[str, type] = {
    kind.__name__: kind
    for kind in (
        *vars(sdk).values(),
        *get_args(protocol.Event),
        protocol.Answer,
        Candidate,
        Finding,
    )
    if isinstance(kind, type) and (attrs.has(kind) or kind in (Candidate, Finding))
}


class WorkerFailure(Exception):
    """The worker is gone, late or talking nonsense. As for any bug in a plugin, the gate makes an
    error result of it, a guard a denial, and a hook that is not vital a warning."""


def frame(text: str) -> bytes:
    data = text.encode()
    return len(data).to_bytes(HEADER_BYTES) + data


def dumps(message: Mapping[str, Any]) -> str:
    return json.dumps(message, separators=(",", ":"), allow_nan=False)


def loads(data: bytes) -> dict[str, Any]:
    if not isinstance(message := json.loads(data, parse_constant=_no_constant), dict):
        raise ValueError("a message must be an object")
    return message


def pack(value: Any) -> list[Any]:
    """A value as JSON data that says what class it has."""
    if _VALUES.get(name := type(value).__name__) is type(value):
        return [name, to_plain(value)]
    if isinstance(value, BaseException):
        return ["error", _pack_error(value)]
    if isinstance(value, Mapping):
        return ["json", dict(value)]
    if value is None or isinstance(value, str | int | float):
        return ["json", value]
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return ["many", [pack(item) for item in value]]
    raise TypeError(f"a {name} cannot leave or enter a worker")


def unpack(packed: Any) -> Any:
    """The reverse of `pack`. Only the SDK's values are built, and each field gets its own type."""
    name, data = packed
    if name == "many":
        return tuple(map(unpack, data))
    if name == "error":
        return _unpack_error(*data)
    return data if name == "json" else from_plain(data, _VALUES[name])


def _pack_error(error: BaseException) -> list[Any]:
    if isinstance(error, ModelError):
        return ["ModelError", str(error), error.kind, error.status, error.retry_after]
    if isinstance(error, DeepCodeError):
        name = "ToolError" if isinstance(error, ToolError) else "DeepCodeError"
        return [name, str(error), error.outcome]
    return [type(error).__name__, str(error)]


def _unpack_error(name: str, message: str, *details: Any) -> Exception:
    message = str(message)[:MAX_ERROR_CHARS]
    if name == "ModelError":
        kind, status, wait = details
        return ModelError(message, from_plain(kind, str), int(status), wait and float(wait))  # type: ignore[arg-type]
    if name in ("ToolError", "DeepCodeError"):
        outcome: Any = details[0] if sdk.EXIT_CODES.get(details[0]) else "error"
        return (ToolError if name == "ToolError" else DeepCodeError)(message, outcome)
    # Only its name comes across, so that it reads as it would in DeepCode's own process.
    error: Exception = type(name[:100], (Exception,), {})(message)
    return error


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")
