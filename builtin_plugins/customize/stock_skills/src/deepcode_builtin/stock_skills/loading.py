"""Reads a skill's text, and fills in what only this session knows."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from deepcode_sdk import Context
from deepcode_sdk.components import expand
from deepcode_sdk.permissions import Permissions
from deepcode_sdk.sessions import Sessions

MAX_SESSIONS = 50
MAX_ROWS = 40


def text(name: str, ctx: Context) -> str:
    fillers: dict[str, Callable[[], object]] = {
        "DEEPCODE_HOME": lambda: ctx.home,
        "SETTINGS": lambda: _settings(ctx),
        "APPROVALS": lambda: _approvals(ctx),
        "CHANGES": lambda: _file("changes"),
        "LIBRARIES": lambda: _file("libraries"),
    }
    body = _file(name)
    return str(expand(body, {key: str(fill()) for key, fill in fillers.items() if key in body}))


def _file(name: str) -> str:
    return (Path(__file__).parent / "texts" / f"{name}.md").read_text("utf-8").strip()


def _settings(ctx: Context) -> str:
    """Defaults only: the user's values may be secret."""
    return "\n".join(
        f"- {key} = {json.dumps(setting.default)}: {setting.description}"
        + (f" ({'|'.join(setting.choices)})" if setting.choices else "")
        for key, setting in sorted(ctx.settings.declared.items())
    )


def _approvals(ctx: Context) -> str:
    """Only the commands' first words, as their arguments may be private."""
    sessions, permissions = ctx.get(Sessions), ctx.get(Permissions)
    counts: dict[str, Counter[bool]] = {}
    for saved in sessions.list()[:MAX_SESSIONS]:
        for tool, command, approved in _answers(sessions.records(saved)):
            rules = [f"Bash({prefix} *)" for prefix in permissions.prefixes(command)]
            for rule in rules if tool == "Bash" else [tool]:
                counts.setdefault(rule, Counter())[approved] += 1
    rows = sorted(counts.items(), key=lambda row: -row[1][True])[:MAX_ROWS]
    lines = (f"- {rule}: approved {n[True]}, refused {n[False]}" for rule, n in rows)
    return "\n".join(lines) or "(Nothing has needed approval yet.)"


def _answers(records: Iterable[Mapping[str, Any]]) -> Iterator[tuple[str, str, bool]]:
    commands: dict[str, str] = {}
    for record in records:
        if record["type"] == "message":
            for call in record.get("calls", ()):
                with suppress(ValueError, TypeError, KeyError):
                    commands[call["id"]] = str(json.loads(call["arguments"])["command"])
        elif record["type"] == "approval":
            yield record["tool"], commands.get(record["id"], ""), record["decision"] == "allow"
