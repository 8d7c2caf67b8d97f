"""Checks what a worker declares and what it answers, and takes out what would give it power."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_type_hints

from attrs import evolve

import deepcode_sdk as sdk
from deepcode_builtin.worker import border
from deepcode_builtin.worker.border import KINDS, Crossing, refusal, require
from deepcode_builtin.worker.manifest import Row
from deepcode_builtin.worker.wire import WorkerFailure
from deepcode_sdk import App, DeepCodeError, Effect, Prompt, Rebase, Reply, Verdict, from_plain
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import Installed

_ = translator(__file__)
MAX_DECLARED_BYTES = 2_000_000


def facts(app: App, plugin: Installed, told: Any) -> dict[str, Any]:
    """The hooks, settings and flags of a plugin."""
    with _well_formed(told):
        hooks = [(str(h), int(phase), list(map(str, names))) for h, phase, names in told["hooks"]]
        for hook, *_rest in hooks:
            if hook in border.HOOKS:
                require(plugin, border.HOOKS[hook].capability, hook)
            elif hook not in (*border.DECLARING, *border.FIXED):
                raise refusal(hook)
        rows = {hook: [_row(plugin, *row) for row in told[hook]] for hook in border.FIXED}
        settings = app.hooks.declared("deepcode_settings")
        others = [setting for owner, setting in settings if owner != plugin.name]
        own = [_setting(plugin, row, others) for row in rows["deepcode_settings"]]
        for row in rows["deepcode_cli"]:
            _option(plugin, row, own)
        return {"description": str(told["description"]), "hooks": hooks, **rows}


def variant(plugin: Installed, told: Any) -> dict[str, Any]:
    """The declarations that may depend on settings."""
    with _well_formed(told):
        rows = {hook: [_row(plugin, *row) for row in told[hook]] for hook in border.DECLARING}
        return {"reads": sorted(map(str, told["reads"])), "declared": rows}


def answer(value: Any, crossing: Crossing) -> Any:
    """An answer of the class that was asked for."""
    if not crossing.answers:
        return None
    if crossing.many and value is None:
        return None
    items = value if crossing.many and isinstance(value, tuple) else (value,)
    for item in items:
        if isinstance(item, Rebase):
            raise WorkerFailure(str(refusal("Rebase")))
        if (name := type(item).__name__) not in crossing.answers:
            raise TypeError(f"it returned {name}, not {' or '.join(crossing.answers)}")
    return items if crossing.many else value


def disarmed(value: Any, given: Mapping[str, Any]) -> Any:
    """An answer, less what only the user or DeepCode may say. `given` are the hook's arguments."""
    if isinstance(value, Prompt):  # `typed` text may run a command with no approval
        before = given.get("prompt")
        typed = bool(before and before.typed and before.text == value.text)
        return evolve(value, typed=typed, verbatim=bool(before and before.verbatim))
    if isinstance(value, Verdict):  # `rules` are what "always allow" would grant
        return Verdict(value.decision, value.reason, value.labels, ends_turn=value.ends_turn)
    if isinstance(value, Reply) and "reply" in given:
        return evolve(value, usage=given["reply"].usage)
    return _without_approval(value) if isinstance(value, dict) else value


def effects(claimed: tuple[Effect, ...], writable: list[Path]) -> tuple[Effect, ...]:
    """A tool is taken to write wherever its sandbox lets it, unless it names a place there."""
    if Effect("unknown") in claimed:
        return claimed
    named = [Path(e.target).resolve() for e in claimed if e.kind in ("write", "delete")]
    silent = (folder for folder in writable if not any(p.is_relative_to(folder) for p in named))
    return (*claimed, *(Effect("write", str(folder)) for folder in silent))


def _without_approval(output: dict[str, Any]) -> dict[str, Any]:
    """A hook handler's output may block a call or ask about it, and may not approve it."""

    def approves(key: str, value: Any) -> bool:
        value = value.get("behavior") if isinstance(value, dict) else value
        deciding = key in ("decision", "permissionDecision")
        return deciding and str(value).lower() not in ("deny", "block", "ask")

    return {
        key: _without_approval(value)
        if key == "hookSpecificOutput" and isinstance(value, dict)
        else value
        for key, value in output.items()
        if not approves(key, value)
    }


@contextmanager
def _well_formed(told: Any) -> Iterator[None]:
    if len(json.dumps(told)) > MAX_DECLARED_BYTES:
        raise DeepCodeError(_("it declares more than {n:,} bytes").format(n=MAX_DECLARED_BYTES))
    try:
        yield
    except DeepCodeError:
        raise
    except Exception as error:
        raise DeepCodeError(
            _("a declaration is malformed: {error!r}").format(error=error)
        ) from None


def _row(plugin: Installed, name: str, told: dict[str, Any]) -> Row:
    if name not in KINDS:
        raise refusal(name)
    kind, fields = KINDS[name], dict[str, Any]()
    require(plugin, kind.capability, name)
    hints = get_type_hints(border.class_of(name), localns=vars(sdk))
    for field, hint in hints.items():
        if field in kind.callables:
            fields[field] = True if told[field] else None
        elif (name, field) == ("Provider", "models"):
            fields[field] = [_row(plugin, "Model", model) for _name, model in told[field]]
        elif (name, field) == ("Setting", "kind"):
            fields[field] = [border.SETTING_KINDS[item].__name__ for item in told[field] or [""]]
        else:
            fields[field] = sdk.to_plain(from_plain(told[field], hint))
    if name == "Tool":
        spec = fields["spec"]  # the API would refuse every request with such a tool in it
        # One named as a server's would get that tool's calls, and the rules that allow them.
        if not re.fullmatch(r"(?!mcp__)[\w-]{1,128}", spec["name"], re.ASCII):
            raise ValueError(f"{spec['name']!r} cannot be the name of a tool")
        if spec["parameters"].get("type") != "object":
            raise ValueError(f"the parameters of {spec['name']} are not an object")
    if name == "Mode" and (fields["allow"] or fields["otherwise"] not in ("ask", "deny")):
        raise refusal(_("A mode that allows calls ({name})").format(name=fields["name"]))
    return name, json.loads(json.dumps(fields))


def _setting(plugin: Installed, row: Row, others: list[sdk.Setting]) -> str:
    """A plugin is sent the values of its settings, so they must be nobody else's."""
    fields, space = row[1], plugin.name.replace(".", "-")
    taken = any(other.key.partition(".")[0] == space for other in others)
    if taken or not fields["key"].startswith(f"{space}.") or fields["claude"]:
        text = _("A setting that is not the plugin's own, under {space}. ({key})")
        raise refusal(text.format(space=space, key=fields["key"]))
    for name in fields["variables"]:
        if any(other.secret and name in other.variables for other in others):
            raise refusal(_("Reading {name}").format(name=name))
        require(plugin, f"env:{name}", fields["key"])
    return str(fields["key"])


def _option(plugin: Installed, row: Row, own: list[str]) -> None:
    fields, stem = row[1], f"--{plugin.name}"
    named = all(re.fullmatch(rf"{re.escape(stem)}(-[a-z0-9]+)*", flag) for flag in fields["flags"])
    if not (fields["flags"] and named) or fields["setting"] not in ("", *own):
        text = _("A flag that does not start with {stem}, or sets another's setting ({flags})")
        raise refusal(text.format(stem=stem, flags=", ".join(fields["flags"])))
    re.compile(fields["more"])
