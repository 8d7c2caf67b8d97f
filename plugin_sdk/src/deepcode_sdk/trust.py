"""What a project folder would run, and whether the user has agreed to it.

A plugin that loads files of the project does so only when `settings.trusted`, and lists them
through a `ProjectFiles` contribution. Keys in the project's settings are listed already.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from deepcode_kernel.app import App
from deepcode_kernel.context import Context
from deepcode_kernel.errors import DeepCodeError
from deepcode_kernel.settings import Settings

__all__ = [
    "Item",
    "ProjectFiles",
    "add_to_setting",
    "allow_code",
    "code_allowed",
    "inventory",
    "own_change",
    "record",
    "refresh",
    "unaccepted",
    "with_stored_trust",
]

_VERSION = 1
_CODE = "code"  # stored among a folder's fingerprints


class Item(NamedTuple):
    """One thing that waits for trust: `Item(".mcp.json", "MCP server db", "npx db-server")`.

    `source` is relative to the project. `content` is not shown: give the text of a script there.
    The user is asked again when any field changes.
    """

    source: str
    what: str
    detail: str = ""
    content: str = ""


class ProjectFiles(NamedTuple):
    """A contribution. `find` runs at each start, so it should leave at once if there is nothing.

    `keys` names the settings that `find` lists in a better way than as their JSON.
    """

    name: str
    find: Callable[[Settings], Iterable[Item]]
    keys: tuple[str, ...] = ()


def inventory(app: App, settings: Settings) -> list[Item]:
    """All that the project would run or change if it were trusted."""
    settings = settings.reread(False) if settings.trusted else settings
    items: list[Item] = []
    listers = app.registry(settings).all(ProjectFiles).values()
    for key, layer in settings.withheld():
        if any(key in files.keys for files in listers):
            continue
        source = layer.name.removeprefix(f"{settings.project}/")
        for what, text in _entries(key, layer.find(key)):
            hidden = settings.declared[key].secret
            items.append(Item(source, what, "", text) if hidden else Item(source, what, text))
    for files in listers:
        items += files.find(settings)
    return items


def unaccepted(settings: Settings, items: Sequence[Item]) -> list[Item]:
    """Those of `items` that the user has not agreed to in this project."""
    accepted = set(_stored(settings).get(str(settings.project), ())) if items else set()
    return [item for item in items if _fingerprint(item) not in accepted]


def record(settings: Settings, items: Sequence[Item]) -> None:
    """Store `items` as all that the user agrees to in this project. None withdraws the trust."""
    _store(settings, lambda old: (old & {_CODE}) | set(map(_fingerprint, items)))


def code_allowed(settings: Settings) -> bool:
    """Whether a program that runs the project's code, as a language server does, may start.

    Any folder has code, so this is no item: ask when it is first needed. `settings.trusted` does
    not tell, since saving a rule is enough to make it true.
    """
    stored = _stored(settings).get(str(settings.project), ())
    return bool(settings.options.get("trust")) or _CODE in stored


def allow_code(settings: Settings, allowed: bool = True) -> None:
    """Store the user's answer for `code_allowed`."""
    _store(settings, lambda old: old | {_CODE} if allowed else old - {_CODE})


def with_stored_trust(app: App, settings: Settings) -> Settings:
    """For a sub-command: the settings as a session would have them, without asking anybody."""
    items = inventory(app, settings)
    return settings.reread(True) if items and not unaccepted(settings, items) else settings


@contextmanager
def own_change(app: App, settings: Settings) -> Iterator[None]:
    """Wrap a write to the project's files that the user asked for, so that it needs no trust."""
    from deepcode_sdk.storage import locked, write_atomically

    # Another process must not see the change before it is on record.
    with locked(settings.home / "locks" / "trust"):
        before = unaccepted(settings, inventory(app, settings.reread(False)))
        yield
        record(settings, [i for i in inventory(app, settings.reread(False)) if i not in before])
    ignore = settings.project / ".deepcode" / ".gitignore"
    if any(ignore.parent.glob("settings.local.*")) and not ignore.exists():
        write_atomically(ignore, b"/.gitignore\n/settings.local.*\n")


def refresh(ctx: Context) -> None:
    """Read the settings again. Unlike `ctx.reload`, it does not trust what has appeared since."""
    stored = with_stored_trust(ctx.app, ctx.settings.reread(False)).trusted
    ctx.reload(stored or bool(ctx.settings.options.get("trust")))


def add_to_setting(ctx: Context, key: str, values: Sequence[str], scope: str = "local") -> None:
    """Add to a list at the user's word, in the `session`, `local`, `project` or `user` scope.
    It holds at once, in a folder that is not trusted too."""
    from deepcode_sdk.settings_files import change_setting, settings_file

    def extended(old: Sequence[Any] | None) -> list[Any]:
        return [*(old or ()), *(value for value in values if value not in (old or ()))]

    if scope != "session":
        with own_change(ctx.app, ctx.settings):
            change_setting(settings_file(ctx.settings, scope), key, extended)
        refresh(ctx)
    if any(value not in ctx.settings[key] for value in values):
        chosen = (old for old, layer in ctx.settings.sources(key) if layer.scope == "session")
        ctx.configure(key, extended(next(chosen, None)))


def _entries(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value:
        for name, inner in value.items():
            yield from _entries(f"{key}.{name}", inner)
        return
    for entry in value if isinstance(value, list) else [value]:
        plain = isinstance(entry, str)
        yield key, entry if plain else json.dumps(entry, ensure_ascii=False, default=str)


def _fingerprint(item: Item) -> str:
    import hashlib

    return hashlib.sha256(json.dumps(item).encode()).hexdigest()[:32]


def _store(settings: Settings, change: Callable[[set[str]], set[str]]) -> None:
    from deepcode_sdk.storage import locked, write_atomically

    with locked(path := settings.home / "trusted-dirs.json"):
        folders, project = _stored(settings), str(settings.project)
        folders[project] = sorted(change(set(folders.get(project, ()))))
        document = {"version": _VERSION, "folders": {k: v for k, v in folders.items() if v}}
        write_atomically(path, json.dumps(document, indent=2).encode())


def _stored(settings: Settings) -> dict[str, list[str]]:
    from deepcode_sdk.storage import read_text

    path = settings.home / "trusted-dirs.json"
    try:
        document = json.loads(read_text(path) or "{}")
        if document and document["version"] == _VERSION:
            return {folder: list(map(str, found)) for folder, found in document["folders"].items()}
        if not document:
            return {}
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise DeepCodeError(f"{path} is damaged or from a newer DeepCode. Delete it to be asked again.")
