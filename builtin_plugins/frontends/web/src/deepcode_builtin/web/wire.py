"""The shapes of the server's JSON."""

from typing import Any

from starlette.responses import Response

from deepcode_sdk.server import reply

Json = dict[str, Any]


def failure(status: int, code: str, message: str) -> Response:
    return reply({"error": {"code": code, "message": message}}, status)
