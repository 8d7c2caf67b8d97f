"""Gives servers and tools names that the API accepts, the same in every run."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection

MAX_NAME = 64
_MAX_LABEL = 48
_HASH_DIGITS = 6


def spelled(name: str) -> str:
    """As Claude Code spells it, and so as the user's rules and hooks do."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def prefix(server: str, taken: Collection[str] = ()) -> str:
    """`mcp__server__`. Rules and the listing find the server by `__`, so a label has none."""
    label = spelled(server)
    unfit = not label or "__" in f"_{label}_" or len(label) > _MAX_LABEL
    if unfit or not server.isascii() or f"mcp__{label}__" in taken:
        label = _hashed(server, _MAX_LABEL)
    return f"mcp__{label}__"


def tool_names(start: str, tools: Collection[str]) -> dict[str, str]:
    """For each of a server's tools, the name that the model calls."""
    room, uses = MAX_NAME - len(start), Counter(map(spelled, tools))

    def legal(tool: str) -> str:
        plain = spelled(tool)
        clear = plain == tool or (tool.isascii() and uses[plain] == 1)
        return plain if clear and len(plain) <= room else _hashed(tool, room)

    return {tool: start + legal(tool) for tool in tools}


def secret_name(client_id: str, url: str) -> str:
    """What an OAuth client's secret is called among the credentials."""
    return f"mcp-client:{hashlib.sha256(f'{client_id} {url}'.encode()).hexdigest()[:24]}"


def _hashed(name: str, room: int) -> str:
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:_HASH_DIGITS]
    stem = re.sub("_+", "_", spelled(name))[: room - _HASH_DIGITS - 1].strip("_")
    return f"{stem}_{digest}".lstrip("_")
