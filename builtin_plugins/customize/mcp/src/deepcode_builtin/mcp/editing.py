"""Adds servers to DeepCode's own files, and removes them. Claude Code's are never written."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from deepcode_builtin.mcp import KEY, LOCAL_FILE, claude_state, entries, sources
from deepcode_sdk import App, DeepCodeError, Settings
from deepcode_sdk.i18n import translator
from deepcode_sdk.settings_files import change_setting, settings_file
from deepcode_sdk.storage import parse, read_text, write_atomically
from deepcode_sdk.trust import own_change

_ = translator(__file__)
_IGNORED = ("/.gitignore", "/settings.local.*", "/mcp.local.json")


def add(app: App, settings: Settings, scope: str, name: str, entry: Mapping[str, Any]) -> Path:
    if not name or not name.replace("-", "").replace("_", "").isalnum():
        raise DeepCodeError(_("A server's name is made of letters, digits, - and _."))
    entries.parse(entry)
    files = {"user": settings.home / "mcp.json", "project": settings.project / ".deepcode/mcp.json"}
    path = files.get(scope, settings.project / LOCAL_FILE)

    def put(old: Any) -> Any:
        if old is not None:
            problem = _("{path} has a server {name} already. Remove it first.")
            raise DeepCodeError(problem.format(path=path, name=name))
        return dict(entry)

    with _consented(app, settings, scope):
        change_setting(path, f"{_table(path)}.{name}".lstrip("."), put)
    if scope == "local":
        _keep_out_of_git(path.with_name(".gitignore"))
    return path


def remove(app: App, settings: Settings, scope: str | None, name: str) -> Path:
    listed = sources.everywhere(settings, (), [], claude_state.section(settings))
    found = [server for server in listed if server.name == name and scope in (None, server.scope)]
    ours = [
        server for server in found if not server.source.endswith(("/.claude.json", "/.mcp.json"))
    ]
    if not found:
        raise DeepCodeError(
            _("No file has a server {name}. See: deepcode mcp list").format(name=name)
        )
    if not ours:
        problem = _(
            "{name} is in {path}, which DeepCode does not write. Edit that, or turn the server off"
            " in this project: deepcode mcp disable {name}"
        )
        raise DeepCodeError(problem.format(name=name, path=found[0].source))
    if len(scopes := dict.fromkeys(server.scope for server in ours)) > 1:
        problem = _("{name} is in several scopes. Choose one with --scope: {scopes}")
        raise DeepCodeError(problem.format(name=name, scopes=", ".join(scopes)))
    path = Path(ours[-1].source)
    with _consented(app, settings, ours[-1].scope):
        change_setting(path, f"{_table(path)}.{name}".lstrip("."), lambda _old: None)
    return path


def switch(app: App, settings: Settings, name: str, enabled: bool) -> None:
    """Turn a server on or off for this user in this project."""

    def changed(old: list[str] | None) -> list[str] | None:
        others = [other for other in old or () if other != name]
        return (others if enabled else [*others, name]) or None

    with own_change(app, settings):
        change_setting(settings_file(settings, "local"), sources.DISABLED, changed)


def _consented(app: App, settings: Settings, scope: str) -> AbstractContextManager[None]:
    return nullcontext() if scope == "user" else own_change(app, settings)


def _table(path: Path) -> str:
    is_list = path.name.startswith("mcp.")
    return sources.table_key(parse(read_text(path) or "", str(path))) if is_list else KEY


def _keep_out_of_git(path: Path) -> None:
    text = read_text(path)
    wanted = _IGNORED if text is None else _IGNORED[-1:]
    lines = (text or "").splitlines()
    if missing := [line for line in wanted if line not in lines]:
        write_atomically(path, "\n".join([*lines, *missing, ""]).encode())
