"""Reads the servers in Claude Code's `~/.claude.json`, which can hold megabytes of history."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from deepcode_sdk import DeepCodeError, Settings

_VERSION = 1
_SMALL_BYTES = 100_000
_USER = ""
_KEYS = ("mcpServers", "disabledMcpServers", "disabledMcpjsonServers")


def path() -> Path:
    return Path.home() / ".claude.json"


def section(settings: Settings) -> dict[str, dict[str, Any]]:
    """The parts that concern MCP, as `user` and `local`. An index of where there are any spares
    the reading of a large file that has nothing for this project."""
    project, index = str(settings.project), settings.home / "cache" / "claude-mcp.json"
    try:
        if not settings["compat.claude"]:
            return {}
        status = path().stat()
        stamp = [_VERSION, status.st_mtime_ns, status.st_size]
        large, known = status.st_size > _SMALL_BYTES, None
        with suppress(OSError, ValueError, TypeError):
            known = json.loads(index.read_bytes()) if large else None
            if known and known[0] == stamp and not {_USER, project} & set(known[1]):
                return {}
        state = json.loads(path().read_bytes())
        places = {**(state.get("projects") or {}), _USER: state}
        parts = {name: {k: at[k] for k in _KEYS if at.get(k)} for name, at in places.items()}
    except (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError):
        return {}  # it is Claude Code's own state, which that may be writing just now
    if large and known != (fresh := [stamp, [name for name in parts if parts[name]]]):
        from deepcode_sdk.storage import write_atomically

        with suppress(DeepCodeError):
            write_atomically(index, json.dumps(fresh).encode())
    scopes = {"user": _USER, "local": project}
    return {scope: parts[name] for scope, name in scopes.items() if parts.get(name)}
