"""Turns events into the lines of Claude Code's `stream-json`."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from deepcode_builtin.headless import is_hosted
from deepcode_builtin.headless.partial import Partial
from deepcode_builtin.headless.places import line_uuid
from deepcode_builtin.headless.tally import usage_shape
from deepcode_sdk import Context, Message, Skill, SlashCommand, Tool, ToolCall, Usage, __version__
from deepcode_sdk import protocol as p
from deepcode_sdk.agents import Agents
from deepcode_sdk.context_window import ContextWindow
from deepcode_sdk.hooks import HookRun, HookWatcher
from deepcode_sdk.mcp import McpServers
from deepcode_sdk.models import Models
from deepcode_sdk.tasks import Job, Tasks
from deepcode_sdk.text import new_uuid

Line = dict[str, Any]
PROTOCOL_VERSION = "2.0.0"
"""The Claude Code release whose protocol is spoken. Its SDKs read it to know what they may use."""
_BRIDGE = "CallTool"


class _Nursery(NamedTuple):
    """How a child session finds the stream of its root."""

    name: str
    adopt: Callable[[Context], None]


def follow_child(ctx: Context) -> None:
    for nursery in ctx.registry.all(_Nursery).values():
        nursery.adopt(ctx)


def init_line(ctx: Context) -> Line:
    servers = found.states() if (found := ctx.find(McpServers)) else ()
    plugins = ctx.app.plugins.info.values()
    return {
        "type": "system",
        "subtype": "init",
        "cwd": str(ctx.cwd),
        "model": ctx.get(Models).choose().model.id,
        "permissionMode": ctx.settings["permissions.defaultMode"],
        "tools": [name for name in ctx.tools if name != _BRIDGE],
        "mcp_servers": [{"name": server.name, "status": server.status} for server in servers],
        "slash_commands": list(ctx.registry.all(SlashCommand)),
        "skills": list(ctx.registry.all(Skill)),
        "agents": list(agents.kinds()) if (agents := ctx.find(Agents)) else [],
        "plugins": [{"name": p.name} for p in plugins if p.status == "enabled" and not p.builtin],
        "output_style": ctx.settings["outputStyle"] or "default",
        "apiKeySource": "none",
        "claude_code_version": PROTOCOL_VERSION,
        "deepcode_version": __version__,
    }


class Stream:
    """One session's lines. Each block of a reply is a line, and they share the message's id."""

    def __init__(self, ctx: Context, write: Callable[[Line], None], caller: str = "") -> None:
        self._ctx, self._write, self._caller = ctx, write, caller or None
        self._options = ctx.settings.options
        # A host that has not asked for a sub-agent's words would take them for the answer.
        asked = "forward_subagent_text" in self._options or not is_hosted(ctx.settings)
        self._speaks = asked or not caller
        self._thinks_aloud = self._speaks and self._options.get("thinking_display") != "omitted"
        partial = "include_partial_messages" in self._options and not caller
        self._partial = Partial(self._partial_event) if partial else None
        self._model, self._usage = "", Usage()
        self._data: dict[str, Any] = {}
        self._jobs: list[tuple[Job, str]] = []
        self._compaction = {"trigger": "auto", "pre_tokens": 0}

    def offers(self) -> list[object]:
        watcher = HookWatcher("stream-json", self._hook)
        watchers = [watcher] if "include_hook_events" in self._options else []
        return [_Nursery("stream-json", self._adopt), *watchers]

    def begin(self, prompt: str, prompt_id: str) -> None:
        self._write(init_line(self._ctx))
        self._compaction["trigger"] = "manual" if prompt.startswith("/compact") else "auto"
        if "replay_user_messages" in self._options:
            message = {"role": "user", "content": prompt}
            self._say("user", message=message, uuid=prompt_id or new_uuid(), isReplay=True)

    def hear(self, event: p.Event) -> None:
        match event:
            case p.Delta():
                shown = self._thinks_aloud or event.channel == "text"
                if self._partial and shown and (epoch := self._ctx.log.epoch):
                    self._partial.add(event, epoch.model)
                return
            case p.Requested(purpose="step") if event.session_id == self._ctx.session_id:
                self._model, self._usage = event.model, event.usage
                if window := self._ctx.find(ContextWindow):
                    self._compaction["pre_tokens"] = window.fill().used
            case p.CallFinished():
                self._finished(event)
            case p.Appended(Message(role="assistant") as message):
                self._assistant(message)
            case p.Appended(Message(role="tool") as message):
                self._tool_result(message)
            case p.TurnStarted(task) if task and self._caller:
                self._say("user", message={"role": "user", "content": [_text(task)]})
            case p.Rebased() if event.reason.startswith("compact") and not self._caller:
                self._system("compact_boundary", compact_metadata=self._compaction)
            case p.Retrying():
                self._abandon()
                self._system(
                    "api_retry",
                    attempt=event.attempt - 1,
                    max_retries=event.attempts - 1,
                    retry_delay_ms=round(1000 * event.delay),
                    error_status=event.status or None,
                    error=event.reason,
                )
            case p.TurnEnded() | p.Appended():
                self._abandon()
        self._report_jobs()

    def _say(self, kind: str, **fields: Any) -> None:
        self._write({"type": kind, **fields, "parent_tool_use_id": self._caller})

    def _system(self, subtype: str, **fields: Any) -> None:
        self._write({"type": "system", "subtype": subtype, **fields})

    def _partial_event(self, event: Line) -> None:
        self._say("stream_event", event=event)

    def _abandon(self) -> None:
        if self._partial:
            self._partial.close(None, Usage())

    def _adopt(self, child: Context) -> None:
        if child.call_id:  # a child that no call made is a plugin's own affair
            child.listen(Stream(child, self._write, child.call_id).hear)

    def _assistant(self, message: Message) -> None:
        blocks, name = list(self._blocks(message)), f"msg_{message.id}"
        if self._partial:
            name = self._partial.finish(blocks, self._model, self._usage)
        body = {"id": name, "type": "message", "role": "assistant", "model": self._model}
        rest = {"stop_reason": None, "stop_sequence": None, "usage": usage_shape(self._usage)}
        for block in blocks:
            said = {**body, "content": [block], **rest}
            self._say("assistant", message=said, uuid=line_uuid(message))

    def _blocks(self, message: Message) -> Iterator[Line]:
        if message.reasoning and self._thinks_aloud:
            yield {"type": "thinking", "thinking": message.reasoning, "signature": ""}
        if message.text.strip() and self._speaks:
            yield _text(message.text)
        for call in message.calls:
            name, arguments = _unwrapped(call)
            name = tool.name if (tool := self._ctx.registry.find(Tool, name)) else name
            yield {"type": "tool_use", "id": call.id, "name": name, "input": arguments}

    def _finished(self, event: p.CallFinished) -> None:
        call, result = event.call, event.result
        if call.origin != "model":
            return
        if result.data:
            self._data[call.id] = result.data
        if result.denied:
            named = {"tool_name": call.name, "tool_use_id": call.id}
            self._system("permission_denied", **named, message=result.text)
        name = result.data.get("backgroundTaskId")
        jobs = (
            tasks.jobs() if name and not self._caller and (tasks := self._ctx.find(Tasks)) else ()
        )
        for job in (job for job in jobs if job.id == name):
            self._jobs.append((job, call.id))
            about = {"description": job.title, "task_type": f"local_{job.kind}"}
            self._system("task_started", task_id=job.id, tool_use_id=call.id, **about)

    def _report_jobs(self) -> None:
        for job, call_id in [pair for pair in self._jobs if pair[0].status != "running"]:
            self._jobs.remove((job, call_id))
            self._system(
                "task_notification",
                task_id=job.id,
                tool_use_id=call_id,
                status=job.status,
                summary=job.title,
                output_file=str(self._ctx.scratch / f"{job.id}.log"),
            )

    def _hook(self, run: HookRun) -> None:
        named = {"hook_id": run.id, "hook_name": run.name, "hook_event": run.event}
        if run.outcome:
            output = json.dumps(run.output, ensure_ascii=False, default=str)
            self._system("hook_response", **named, outcome=run.outcome, output=output)
        else:
            self._system("hook_started", **named)

    def _tool_result(self, message: Message) -> None:
        sources = [
            {"type": "base64", "media_type": image.media_type, "data": image.data}
            for image in message.images
        ]
        parts = [{"type": "image", "source": source} for source in sources]
        block = {
            "type": "tool_result",
            "tool_use_id": message.call_id,
            "content": [_text(message.text), *parts] if parts else message.text,
            "is_error": message.is_error,
        }
        data = self._data.pop(message.call_id, None)
        said = {"role": "user", "content": [block]}
        self._say("user", message=said, tool_use_result=data, uuid=line_uuid(message))


def _text(text: str) -> Line:
    return {"type": "text", "text": text}


def _unwrapped(call: ToolCall) -> tuple[str, Line]:
    """The tool that the model means, and its input: readers know nothing of the bridge."""
    arguments = _object(call.arguments)
    if call.name != _BRIDGE or not isinstance(arguments.get("name"), str):
        return call.name, arguments
    name = arguments.pop("name")
    return name, _object(arguments.get("arguments", arguments))


def _object(given: object) -> Line:
    try:
        value = json.loads(given, parse_constant=str) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
