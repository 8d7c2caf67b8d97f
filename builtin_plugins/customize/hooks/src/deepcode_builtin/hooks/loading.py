"""Gathers hooks from all their sources, and sets the faulty ones aside one by one."""

import json
import math
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

from deepcode_builtin.hooks import matching
from deepcode_builtin.hooks.events import EVENTS
from deepcode_sdk import Context, HookHandler, Layer, Settings
from deepcode_sdk.components import Bundle, configs
from deepcode_sdk.hooks import HookSource
from deepcode_sdk.i18n import translator

_ = translator(__file__)
_SUBJECTS = {
    "command": ("command",),
    "http": ("url",),
    "mcp_tool": ("server", "tool"),
    "prompt": ("prompt",),
    "agent": ("agent", "prompt"),
}
_SHAPES: dict[str, type] = {
    **dict.fromkeys(("type", "command", "url", "server", "tool", "prompt", "agent", "model"), str),
    **dict.fromkeys(("if", "shell", "statusMessage"), str),
    **dict.fromkeys(("async", "asyncRewake", "once", "continueOnBlock"), bool),
    **dict.fromkeys(("args", "allowedEnvVars"), list),
    **dict.fromkeys(("headers", "input"), dict),
}
_MAX_NAME_CHARS = 80


class Hook(NamedTuple):
    """One handler. One with a `problem` never runs."""

    source: str
    event: str = ""
    matcher: str = ""
    handler: Mapping[str, Any] = {}
    bundle: Bundle | None = None
    problem: str = ""

    @property
    def action(self) -> str:
        """What it does, in full."""
        kind, args = str(self.handler.get("type", "")), self.handler.get("args")
        words = [self.handler[key] for key in _SUBJECTS.get(kind, ()) if key in self.handler]
        words += args if isinstance(args, list) else []
        return " ".join(map(str, words if kind == "command" else [kind, *words]))

    @property
    def options(self) -> dict[str, Any]:
        """The fields that `action` does not show."""
        shown = ("type", "args", *_SUBJECTS.get(str(self.handler.get("type")), ()))
        return {key: value for key, value in self.handler.items() if key not in shown}

    @property
    def name(self) -> str:
        text = " ".join(self.action.split())
        if len(text) > _MAX_NAME_CHARS:  # the name of a script is at the end of its path
            text = f"{text[: _MAX_NAME_CHARS // 2]}…{text[-_MAX_NAME_CHARS // 2 :]}"
        return f"{self.event} [{text}]" if text else self.event

    @property
    def is_async(self) -> bool:
        """Nothing can be left for later at the end of a session."""
        later = self.handler.get("async") or self.handler.get("asyncRewake")
        return bool(later) and self.event != "SessionEnd"

    @property
    def identity(self) -> str:
        """The same for hooks that do the same, wherever they are written."""
        facts = [self.event, self.handler, self.bundle and self.bundle.name]
        return json.dumps(facts, sort_keys=True, default=str)


def load(ctx: Context) -> list[Hook]:
    """The bundles' hooks, the settings', then those added. A child has the top session's settings
    here, so that no sub-agent is made without the user's guards."""
    settings, hooks = ctx.lineage[-1].settings, list[Hook]()
    for config in configs(settings, "hooks", ctx.registry.all(Bundle).values()):
        source = HookSource(str(config.path), config.values, config.bundle)
        hooks += [Hook(source.name, problem=config.problem)] if config.problem else parse(source)
    for value, layer in settings.sources("hooks"):
        if not (settings["bare"] and layer.scope in ("user", "project", "local")):
            hooks += parse(HookSource(label(settings, layer), value))
    for source in ctx.registry.all(HookSource).values():
        added = parse(source, once=True)
        hooks += [h._replace(event="SubagentStop") if _is_agents(ctx, h) else h for h in added]
    known = ctx.registry.all(HookHandler)
    return [hook._replace(problem=hook.problem or _unknown_type(hook, known)) for hook in hooks]


def label(settings: Settings, layer: Layer) -> str:
    return layer.name.removeprefix(f"{settings.project}/")


def parse(source: HookSource, once: bool = False) -> Iterator[Hook]:
    """Events may stand inside `{"hooks": …}`, and a group may be its own only handler."""
    events, base = source.hooks, Hook(source.name, bundle=source.bundle)
    if isinstance(events, Mapping):
        events = events.get("hooks", events)
    if not isinstance(events, Mapping):
        yield base._replace(problem=_('hooks must be an object, as {"Stop": […]}'))
        return
    for event, groups in events.items():
        if event in ("description", "$schema"):
            continue
        for group in _listed(groups):
            fields = group if isinstance(group, Mapping) else {}
            matcher = "|".join(str(item).strip() for item in _listed(fields.get("matcher")))
            for written in _listed(fields.get("hooks", group)):
                handler = _handler(written, once)
                hook = base._replace(event=str(event), matcher=matcher, handler=handler)
                yield hook._replace(problem=_problem(hook))


def _is_agents(ctx: Context, hook: Hook) -> bool:
    """Whether this is a Stop hook that was added to a child session itself."""
    inherited = ctx.lineage[-1].registry.all(HookSource)
    return hook.event == "Stop" and hook.source not in inherited


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _handler(written: Any, once: bool) -> dict[str, Any]:
    written = {"command": written} if isinstance(written, str) else written
    fields = written.items() if isinstance(written, Mapping) else ()
    dropped = ("matcher",) if once else ("matcher", "once")
    handler = {"type": "command"} | {k: v for k, v in fields if v is not None and k not in dropped}
    # Slips whose meaning is plain must not cost the user a guard.
    if (kind := str(handler["type"]).strip().lower()) in _SUBJECTS:
        handler["type"] = kind
    if isinstance(timeout := handler.get("timeout"), str) and timeout.strip().isdecimal():
        return {**handler, "timeout": float(timeout)}
    return handler


def _problem(hook: Hook) -> str:
    handler = hook.handler
    if hook.event not in EVENTS:
        similar = get_close_matches(hook.event[:1].upper() + hook.event[1:], EVENTS, 1)
        hint = _("there is no such event; did you mean {event}?")
        return hint.format(event=similar[0]) if similar else _("there is no such event")
    if not matching.is_valid(hook.matcher):
        return _("its matcher is no regular expression")
    for key, shape in _SHAPES.items():
        if not isinstance(handler.get(key, shape()), shape):
            example = {str: '"…"', bool: "true", list: "[…]", dict: "{…}"}[shape]
            return _("{key} must be written as {example}").format(key=key, example=example)
    timeout = handler.get("timeout", 1)
    if type(timeout) not in (int, float) or not 0 < timeout < math.inf:
        return _("timeout must be a number of seconds above 0")
    needed = _SUBJECTS.get(handler["type"], ())
    missing = [key for key in needed if not handler.get(key, "").strip()]
    if len(missing) > (handler["type"] == "agent"):
        return _("it has no {key}").format(key=missing[-1])
    if handler.get("if") and EVENTS[hook.event].subject != "tool_name":
        return _("`if` works only for the events of a tool call")
    return ""


def _unknown_type(hook: Hook, known: Mapping[str, HookHandler]) -> str:
    if hook.handler["type"] in known:
        return ""
    text = _("no plugin has the type {type}; there are {known}")
    return text.format(type=hook.handler["type"], known=", ".join(known))
