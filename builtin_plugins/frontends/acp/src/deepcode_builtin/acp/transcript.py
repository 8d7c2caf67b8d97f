"""Turns a session's events into `session/update`s."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from deepcode_builtin.acp import displays
from deepcode_builtin.acp.client import Json
from deepcode_sdk import (
    Call,
    Context,
    DeepCodeError,
    Display,
    Message,
    Tool,
    ToolResult,
    to_plain,
    todos,
)
from deepcode_sdk import protocol as p
from deepcode_sdk.files import Files
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import gist

_ = translator(__file__)
MAX_SHOWN_CHARS = 20_000
MAX_LIVE_CHARS = 2_000
_KINDS = {
    "Read": "read",
    "Grep": "search",
    "Glob": "search",
    "WebSearch": "fetch",
    "WebFetch": "fetch",
    "Edit": "edit",
    "Write": "edit",
    "NotebookEdit": "edit",
    "Bash": "execute",
    "Task": "think",
    "TodoWrite": "think",
    "EnterPlanMode": "switch_mode",
    "ExitPlanMode": "switch_mode",
}


class Transcript:
    def __init__(self, send: Callable[[Json], None]) -> None:
        self.send = send
        self.running: dict[str, str] = {}
        """The calls that the editor knows to be unfinished, and the end of their output."""
        self._streamed: set[str] = set()
        self._plan: list[Json] = []
        self._gap = ""

    def hear(self, ctx: Context, event: p.Event) -> None:
        match event:
            case p.Delta(channel, text):
                self._streamed.add(channel)
                self._chunk("agent_message" if channel == "text" else "agent_thought", text)
            case p.Appended(message) if message.role == "assistant" and not message.source:
                self._reply(message)
            case p.Retrying():
                self._streamed.clear()
                text = _("{reason} Trying again ({attempt} of {attempts}).")
                self.notice(text.format_map(to_plain(event)), "warning")
            case p.CallStarted(call):
                self.start(call.id, described(ctx, call))
            case p.CallOutput(name, text) if name in self.running:
                tail = self.running[name] = text and (self.running[name] + text)[-MAX_LIVE_CHARS:]
                live = [displays.text_content(displays.fenced(tail))] if tail else []
                self.change(name, status="in_progress", content=live)
            case p.CallFinished(call, result):
                self._finish(ctx, call, result)
                self.plan(ctx)
            case p.Notice(text, level):
                self.notice(text, level)
            case p.Shown(display):
                self.say(displays.markdown(display))
            case p.Draft(text):
                quoted = f"{_('To edit and send again:')}\n\n{displays.fenced(text)}"
                self.say(quoted, draft=text)
            case p.TurnEnded():
                self._streamed.clear()
                self.plan(ctx)

    def replay(self, ctx: Context) -> None:
        calls: dict[str, Call] = {}
        for message in ctx.log.messages:
            calls |= {call.id: call for call in _calls(message)}
            if call := calls.pop(message.call_id, None):
                shown = message.summary, message.display
                self._finish(ctx, call, ToolResult(message.text, message.is_error, (), *shown))
            elif message.source:
                if message.display:
                    self.say(displays.markdown(message.display))
            elif message.role == "assistant":
                self._reply(message)
            else:
                self._chunk("user_message", message.text)
                for image in message.images:
                    picture = {"type": "image", "mimeType": image.media_type, "data": image.data}
                    self.send({"sessionUpdate": "user_message_chunk", "content": picture})
        self.plan(ctx, again=True)  # the editor may have cleared it with the chat

    def say(self, markdown: str, **meta: str) -> None:
        """A paragraph of DeepCode's own."""
        self._gap = "\n\n"
        self._chunk("agent_message", markdown, **meta)
        self._gap = "\n\n"

    def notice(self, text: str, level: str = "info") -> None:
        quoted = displays.escaped(text).replace("\n", "\n> ")
        self.say(f"> {'⚠ ' * (level != 'info')}{quoted}", level=level)

    def start(self, name: str, fields: Json) -> None:
        self.running[name], self._gap = "", ""
        self.send({"sessionUpdate": "tool_call", "toolCallId": name, **fields})

    def change(self, name: str, **fields: object) -> None:
        if fields["status"] in ("completed", "failed"):
            self.running.pop(name, None)
        self.send({"sessionUpdate": "tool_call_update", "toolCallId": name, **fields})

    def plan(self, ctx: Context, again: bool = False) -> None:
        entries = [
            {"content": text, "priority": "medium", "status": status.replace("blocked", "pending")}
            for status, text in todos.checklist(ctx).rows
        ]
        if entries != self._plan or (again and entries):
            self._plan = entries
            self.send({"sessionUpdate": "plan", "entries": entries})

    def _reply(self, message: Message) -> None:
        if message.reasoning and "reasoning" not in self._streamed:
            self._chunk("agent_thought", message.reasoning)
        if message.text and "text" not in self._streamed:
            self._chunk("agent_message", message.text)
        self._streamed.clear()
        self._gap = "\n\n"

    def _chunk(self, kind: str, text: str, **meta: str) -> None:
        """Editors join the chunks of one kind, so two messages need a gap between them."""
        if kind == "agent_message":
            text, self._gap = self._gap + text, ""
        update = {"sessionUpdate": f"{kind}_chunk", "content": {"type": "text", "text": text}}
        self.send({**update, "_meta": {"deepcode": meta}} if meta else update)

    def _finish(self, ctx: Context, call: Call, result: ToolResult) -> None:
        fields = described(ctx, call)
        if call.id not in self.running:
            self.start(call.id, fields)
        if display := result.display:
            fields |= shown(ctx, call, display)
        else:
            text = result.text[:MAX_SHOWN_CHARS] + "…" * (len(result.text) > MAX_SHOWN_CHARS)
            fields["content"] = [displays.text_content(displays.fenced(text))] if text else []
        fields |= {"status": "failed" if result.is_error else "completed"}
        self.change(call.id, **fields, _meta={"deepcode": {"summary": result.summary}})


def described(ctx: Context, call: Call) -> Json:
    tool = ctx.registry.find(Tool, call.name)
    subject = str(call.arguments.get(tool.subject, "")) if tool else ""
    title = f"{call.name} {gist(subject.removeprefix(f'{ctx.cwd}/'), 200)}".strip()
    fields = {"title": title, "kind": _KINDS.get(call.name, "other"), "status": "in_progress"}
    path, line = _path(ctx, call), call.arguments.get("offset")
    place = {"path": str(path), **({"line": line} if type(line) is int and line > 0 else {})}
    return {**fields, "rawInput": to_plain(call.arguments), "locations": [place] if path else []}


def shown(ctx: Context, call: Call, display: Display, proposed: bool = False) -> Json:
    """The content of a call. A change that is still `proposed` is shown within its whole file."""
    path = _path(ctx, call)
    if not (path and display.kind == "diff" and (parts := displays.hunks(display.text))):
        return {"content": [displays.text_content(displays.markdown(display))]}
    before = None
    with suppress(DeepCodeError):
        before = ctx.get(Files).read(path).text if proposed else None
    place = {"path": str(path), "line": max(1, parts[0].line)}
    return {"content": displays.diffs(path, display.text, before), "locations": [place]}


def _path(ctx: Context, call: Call) -> Path | None:
    targets = [Path(e.target) for e in call.effects if e.kind in ("read", "write") and e.target]
    name = call.arguments.get("file_path") or call.arguments.get("notebook_path")
    with suppress(DeepCodeError):
        if isinstance(name, str):
            return targets[0] if targets else ctx.get(Files).resolve(name)
    return None


def _calls(message: Message) -> Iterator[Call]:
    for written in message.calls:
        try:
            yield Call(written.id, written.name, dict(json.loads(written.arguments)))
        except (ValueError, TypeError):
            yield Call(written.id, written.name, {})
