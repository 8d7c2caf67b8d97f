"""JSON as the server writes it."""

import json
from typing import Any

from starlette.responses import Response

Json = dict[str, Any]


def dumps(data: object) -> bytes:
    """ASCII, which also carries a file name that is not Unicode."""
    try:
        text = json.dumps(data, separators=(",", ":"), default=str, allow_nan=False)
    except ValueError:  # a model may write NaN, and a browser cannot read it
        return dumps(json.loads(json.dumps(data, default=str), parse_constant=str))
    return text.encode()


def reply(data: object, status: int = 200) -> Response:
    return Response(dumps(data), status, media_type="application/json")


def failure(status: int, code: str, message: str) -> Response:
    return reply({"error": {"code": code, "message": message}}, status)
