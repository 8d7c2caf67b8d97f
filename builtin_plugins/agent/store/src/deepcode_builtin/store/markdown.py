"""Writes a conversation as a Markdown document."""

import json
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from deepcode_builtin.store import conversation
from deepcode_sdk import Message, ToolCall
from deepcode_sdk.i18n import translator
from deepcode_sdk.sessions import Saved, Turn
from deepcode_sdk.text import gist

_ = translator(__file__)
SHOWN_LINES, SHOWN_CHARS = 20, 2_000


def document(
    session: Saved, turns: Sequence[Turn], records: Iterable[Mapping[str, Any]], full: bool
) -> Iterator[str]:
    """All the turns that lead to the present, those that a compaction has summed up included."""
    yield f"# {_escaped(session.title or session.id)}\n\n"
    facts = {_("Session"): session.id, _("Project"): session.project, _("Branch"): session.branch}
    yield "".join(f"- {name}: {_code(value)}\n" for name, value in facts.items() if value)
    starts, calls = {turn.id: turn for turn in turns}, dict[str, ToolCall]()
    left, speaker = False, ""
    for record in records:
        if (said := conversation.message(record)) is None:
            continue
        if turn := starts.get(said.id):
            left = turn.left
        if left:
            continue
        if turn:
            when = time.strftime(" · %Y-%m-%d %H:%M", time.localtime(turn.time)) * bool(turn.time)
            pictures = f"\n\n*{_('With pictures, which are not exported.')}*"
            quoted = "\n".join(f"> {line}".rstrip() for line in _escaped(said.text).split("\n"))
            yield f"\n## {_('You')}{when}\n\n{quoted}{pictures * ('images' in record)}\n"
        elif said.role == "assistant":
            calls = {call.id: call for call in said.calls}
            yield "\n## DeepCode\n" * (speaker != "assistant")
            if full and said.reasoning.strip():
                yield f"\n*{_('Reasoning')}*\n\n{_fenced(said.reasoning, 'text', full)}"
            yield f"\n{_closed(said.text.strip())}\n" * bool(said.text.strip())
        elif call := calls.get(said.call_id):
            yield _step(call, said, full)
        elif said.display and said.display.text:
            yield f"\n{_fenced(said.display.text, 'text', full)}"
        speaker = said.role if turn or said.role == "assistant" else speaker


def _step(call: ToolCall, result: Message, full: bool) -> str:
    arguments = conversation.arguments(call)
    subject = next((value for value in arguments.values() if isinstance(value, str)), "")
    outcome = _("failed") if result.is_error else _escaped(result.summary)
    parts = [f"**{_escaped(call.name)}**", _code(gist(subject, 200)), outcome and f"({outcome})"]
    text = f"\n{' '.join(filter(None, parts))}\n\n"
    if full:
        text += _fenced(json.dumps(arguments, ensure_ascii=False, indent=2), "json", full) + "\n"
    if result.display and result.display.kind == "diff":
        return text + _fenced(result.display.text, "diff", full)
    return text + _fenced(result.text, "text", full)


def _fenced(text: str, language: str, full: bool) -> str:
    text = text.strip("\n")
    shown = text if full else "\n".join(text[:SHOWN_CHARS].split("\n")[:SHOWN_LINES])
    if cut := len(text) - len(shown):
        shown += "\n" + _("[… {n:,} more characters]").format(n=cut)
    fence = _ticks(shown, 3)
    return f"{fence}{language}\n{shown}\n{fence}\n"


def _code(text: str) -> str:
    pad = " " * ("`" in text)
    return text and f"{_ticks(text, 1)}{pad}{text}{pad}{_ticks(text, 1)}"


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _escaped(text: str) -> str:
    """Markdown stays, but outside code no tag of the user's may become the page's."""
    return re.sub(r"(?s)(`+).*?\1|<", lambda found: found[0] if found[1] else "&lt;", text)


def _closed(text: str) -> str:
    """An answer that broke off inside a code block must not swallow all that follows."""
    fence = ""
    for mark in re.findall(r"(?m)^ {0,3}(`{3,}|~{3,})", text):
        fence = ("" if mark.startswith(fence) else fence) if fence else mark
    return _escaped(f"{text}\n{fence}".strip())
