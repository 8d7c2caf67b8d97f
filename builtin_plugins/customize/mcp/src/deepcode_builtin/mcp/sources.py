"""Finds the configured servers, and decides which of them may run."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from deepcode_builtin.mcp import KEY, LOCAL_FILE, claude_state
from deepcode_builtin.mcp.entries import target
from deepcode_sdk import DeepCodeError, Settings
from deepcode_sdk.components import Bundle, Config, configs
from deepcode_sdk.i18n import translator
from deepcode_sdk.redaction import redacted
from deepcode_sdk.storage import parse, read_text
from deepcode_sdk.trust import Item

_ = translator(__file__)
DISABLED = "disabledMcpServers"
_SCOPES = ("plugin", "user", "project", "local", "flag")


class Configured(NamedTuple):
    """A server's entry as it was written. `off` says why it must not start, and `untrusted` that
    it waits for the user to trust the folder."""

    name: str
    written: Any
    scope: str
    source: str = ""
    bundle: Bundle | None = None
    in_project: bool = False
    off: str = ""
    untrusted: bool = False


class Found(NamedTuple):
    servers: dict[str, Configured]
    problems: list[str]


def find(settings: Settings, bundles: Iterable[Bundle] = ()) -> Found:
    """Of two entries with one name, the whole of the stronger counts. One that waits for trust
    shadows nothing."""
    problems: list[str] = []
    state = claude_state.section(settings)
    listed = (
        []
        if "strict_mcp_config" in settings.options
        else everywhere(settings, bundles, problems, state)
    )
    for source in settings.options.get("mcp_config", ()):
        listed += _from_flag(source)
    judged = [_judged(settings, state, server) for server in listed]
    judged.sort(key=lambda server: (not server.untrusted, _SCOPES.index(server.scope)))
    return Found(dict(sorted({server.name: server for server in judged}.items())), problems)


def everywhere(
    settings: Settings, bundles: Iterable[Bundle], problems: list[str], state: Mapping[str, Any]
) -> list[Configured]:
    """Each entry of each file, with Claude Code's `state` first as the weakest of its scope."""
    theirs = str(claude_state.path())
    found = [
        Configured(name, written, scope, theirs)
        for scope, part in state.items()
        for name, written in _table(part.get(KEY), theirs, problems).items()
    ]
    for config in [*configs(settings, "mcp", bundles), *_local_file(settings)]:
        problems += filter(None, [config.problem])
        bundle, source = config.bundle, str(config.path)
        prefix = f"plugin:{bundle.name}:" if bundle else ""
        inside = config.scope in ("project", "local")
        for name, written in _unwrapped(config.values, source, problems).items():
            found.append(Configured(prefix + name, written, config.scope, source, bundle, inside))
    for layer in (layer for layer in settings.layers if not layer.claude):
        scope = layer.scope if layer.scope in _SCOPES else "flag"
        for name, written in _table(layer.find(KEY), layer.name, problems).items():
            found.append(Configured(name, written, scope, layer.name, None, layer.in_project))
    return found


def trust_items(settings: Settings) -> list[Item]:
    """Trusting the folder is what approves these, so each shows all that it would run or send."""
    items = []
    for server in everywhere(settings, (), [], {}):
        if server.in_project:
            written = server.written if isinstance(server.written, Mapping) else {}
            more = {
                k: written[k] for k in ("cwd", "env", "headers", "headersHelper") if written.get(k)
            }
            detail = f"{target(written)} {_json(redacted(more)) if more else ''}".strip()
            source = os.path.relpath(server.source, settings.project)
            items.append(Item(source, f"MCP server {server.name}", detail, _json(written)))
    return items


def table_key(values: Mapping[str, Any]) -> str:
    """The key under which a file has its servers. Plugins' files often have none."""
    wrapped = next((key for key in (KEY, "servers") if key in values), "")
    return wrapped or ("" if any(isinstance(v, Mapping) for v in values.values()) else KEY)


def _judged(settings: Settings, state: Mapping[str, Any], server: Configured) -> Configured:
    def lists(key: str) -> bool:
        places = settings[key], *(part.get(key) for part in state.values())
        return any(isinstance(names, list) and server.name in names for names in places)

    if server.in_project and not settings.trusted:
        return server._replace(off=_("The folder is not trusted. See /trust."), untrusted=True)
    shared, key = server.scope == "project", ""
    every, chosen = settings["enableAllProjectMcpServers"], settings["enabledMcpjsonServers"]
    if server.scope != "flag" and lists(DISABLED):
        key = DISABLED
    elif shared and lists("disabledMcpjsonServers"):
        key = "disabledMcpjsonServers"
    elif shared and server.name not in chosen and not (not chosen if every is None else every):
        key = "enabledMcpjsonServers"
    elif isinstance(server.written, Mapping) and server.written.get("disabled") is True:
        key = '"disabled": true'
    return server._replace(off=key and _("It is turned off by {key}.").format(key=key))


def _local_file(settings: Settings) -> Iterator[Config]:
    path = settings.project / LOCAL_FILE
    try:
        if (text := read_text(path)) is not None:
            yield Config(parse(text, str(path)), path, "local")
    except DeepCodeError as error:
        yield Config({}, path, "local", problem=str(error))


def _from_flag(given: str) -> list[Configured]:
    """The user named it for this run, so a fault stops the run."""
    source, text = "--mcp-config", given
    if not given.lstrip().startswith("{"):
        source = str(Path(given).expanduser().absolute())
        if (read := read_text(Path(source))) is None:
            raise DeepCodeError(_("--mcp-config: there is no file {path}.").format(path=source))
        text = read
    problems: list[str] = []
    table = _unwrapped(parse(text, source), source, problems)
    if problems:
        raise DeepCodeError(problems[0])
    return [Configured(name, written, "flag", source) for name, written in table.items()]


def _unwrapped(values: Mapping[str, Any], source: str, problems: list[str]) -> Mapping[str, Any]:
    if isinstance(values.get("command") or values.get("url"), str):
        return _table([], source, problems)  # an entry without a name
    if key := table_key(values):
        return _table(values.get(key), source, problems)
    return {name: written for name, written in values.items() if name != "$schema"}


def _table(value: Any, source: str, problems: list[str]) -> Mapping[str, Any]:
    if isinstance(value, Mapping | None):
        return value or {}
    problem = _("{source}: write the servers as {form}.")
    problems.append(
        problem.format(source=source, form='{"mcpServers": {"name": {"command": "…"}}}')
    )
    return {}


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)
