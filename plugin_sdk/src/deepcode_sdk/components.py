"""Finds the user's skills, commands, agents, styles, rules, hook files and server lists.

    found = find(ctx.settings, "agents", ctx.registry.all(Bundle).values())

It looks in DeepCode's folders, in Claude Code's under `compat.claude`, and in bundles. Of an
untrusted project only the rules count: contribute `ProjectFiles(kind, …)` with `trust_items`.
"""

import json
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from deepcode_kernel import documents
from deepcode_kernel.errors import DeepCodeError
from deepcode_kernel.settings import Settings
from deepcode_sdk import git
from deepcode_sdk._component_cache import heads
from deepcode_sdk.doctor import Finding
from deepcode_sdk.frontmatter import Document, read
from deepcode_sdk.i18n import translator
from deepcode_sdk.trust import Item, unaccepted

__all__ = [
    "Bundle",
    "Component",
    "Config",
    "Found",
    "Kind",
    "Skipped",
    "accepted",
    "configs",
    "environment",
    "expand",
    "find",
    "findings",
    "trust_items",
    "variables",
]

_ = translator(__file__)
Kind = Literal["skills", "commands", "agents", "output-styles", "rules"]
MAX_ENTRIES = 20_000
MAX_DEPTH = 8
_CONFIGS = {"hooks": "hooks/hooks.json", "mcp": ".mcp.json", "lsp": ".lsp.json"}
_POWERS = ("allowed-tools", "permissionMode", "hooks", "mcpServers")


class Bundle(NamedTuple):
    """A contribution: a folder of components, as a Claude Code plugin is.

    `parts` gives, for a `Kind` or for `hooks`, `mcp` or `lsp`, all the files and folders to read
    (absolute, or relative to `root`) and inline objects. A kind that it lacks is read from its
    usual place. An inline skill, command or agent has its fields, a `name`, and its body as
    `prompt`. `data` outlasts updates. `options` is the user's configuration, and `secret` names
    those of its keys that the model must not see.
    """

    name: str
    root: Path
    data: Path
    parts: Mapping[str, Sequence[str | Path | Mapping[str, Any]]] = {}
    options: Mapping[str, Any] = {}
    secret: tuple[str, ...] = ()

    def may_have(self, kind: str) -> bool:
        """False if `parts` says that it has none, which saves loading the code for them."""
        return bool(self.parts.get(kind, True))


class Component(NamedTuple):
    """One Markdown file. `scope` is user, project or plugin; a plugin's `name` is `bundle:name`.

    `head` has its fields, and only the first line of its body. An `inline` one has the bundle's
    root as its `path`.
    """

    kind: Kind
    name: str
    path: Path
    scope: str
    head: Document
    bundle: Bundle | None = None
    inline: bool = False

    def read(self) -> Document:
        """All of it, as it is now. `DeepCodeError` if it can be read no longer."""
        return self.head if self.inline else read(self.path)


class Skipped(NamedTuple):
    """What is not used, and why, for the user. A `fault` is theirs to mend."""

    path: Path
    reason: str
    fault: bool = True
    untrusted: bool = False


class Found(NamedTuple):
    """`loaded` has each name once, strongest first. Rules do not shadow each other."""

    loaded: list[Component]
    skipped: list[Skipped]


class Config(NamedTuple):
    """A JSON object as it was written, or with no `values`, the `problem` with its file."""

    values: Mapping[str, Any]
    path: Path
    scope: str
    bundle: Bundle | None = None
    problem: str = ""


def find(settings: Settings, kind: Kind, bundles: Iterable[Bundle] = ()) -> Found:
    """The user's skills and commands beat the project's; for agents and styles it is the reverse.
    DeepCode's folder beats Claude Code's, and a folder nearer the project one further up."""
    user, project = _user_folders(settings, kind), _project_folders(settings, kind)
    places = [("user", user), ("project", project)]
    search = _Search(settings, kind)
    for scope, folders in reversed(places) if kind in ("agents", "output-styles") else places:
        for folder in folders:
            search.add(folder, scope)
    for bundle in bundles:
        lone = kind == "skills" and not (bundle.root / kind).is_dir()
        usual = bundle.root / ("SKILL.md" if lone else kind)
        for part in bundle.parts.get(kind, [usual] if usual.exists() else []):
            search.add_part(part, bundle)
    return search.finish(settings.trusted or kind == "rules")


def trust_items(settings: Settings, kind: Kind) -> list[Item]:
    """The project's files of a kind. A change to what one may do or run needs trust anew."""
    search = _Search(settings, kind)
    for folder in _project_folders(settings, kind):
        search.add(folder, "project")
    return [_item(settings, each) for each in search.finish(trusted=True).loaded]


def accepted(settings: Settings, component: Component, document: Document) -> bool:
    """Whether the user has agreed to the tools, hooks and servers in `document`, which was just
    read. A checkout can change a project's file after the session has begun."""
    item = _item(settings, component._replace(head=document))
    free = component.scope != "project" or not item.content or settings.options.get("trust")
    return bool(free) or not unaccepted(settings, [item])


def findings(found: Found) -> list[Finding]:
    """For `deepcode doctor`: what was loaded and from where, and what was skipped and why."""
    loose = _("{name} (not strict YAML, {reason}; read as plain text)")
    loaded = [
        Finding(
            "ok",
            loose.format(name=each.name, reason=each.head.mended)
            if each.head.mended
            else each.name,
            source=str(each.path),
        )
        for each in found.loaded
    ]
    text = _("Skipped: {reason}")
    return loaded + [
        Finding("warning" if fault else "ok", text.format(reason=reason), source=str(path))
        for path, reason, fault, _untrusted in found.skipped
    ]


def configs(
    settings: Settings, kind: Literal["hooks", "mcp", "lsp"], bundles: Iterable[Bundle] = ()
) -> list[Config]:
    """The files of hooks or servers: the user's, the project's, then the bundles'. Wrappers such
    as `mcpServers` are left on, and variables in. The project's come whether or not it is trusted,
    for its trust items: check `settings.trusted` before you use one."""
    user, project = settings.home / "mcp.json", settings.project
    files = [
        user,
        *[project / ".mcp.json"] * settings["compat.claude"],
        project / ".deepcode/mcp.json",
    ]
    existing = [path for path in dict.fromkeys(files) if kind == "mcp" and path.exists()]
    found = [_config(path, "user" if path == user else "project") for path in existing]
    for bundle in bundles:
        usual = bundle.root / _CONFIGS[kind]
        parts = bundle.parts.get(kind, [usual] if usual.exists() else [])
        paths = (bundle.root / part for part in parts if not isinstance(part, Mapping))
        found += [_config(path, "plugin", bundle) for path in dict.fromkeys(paths)]
        found += [Config(p, bundle.root, "plugin", bundle) for p in parts if isinstance(p, Mapping)]
    return found


def environment(settings: Settings, bundle: Bundle | None = None) -> dict[str, str]:
    """The variables for a program of the user's or a bundle's, as `CLAUDE_…` and `DEEPCODE_…`."""
    values: dict[str, object] = {"PROJECT_DIR": settings.project}
    if bundle:
        values |= {"PLUGIN_ROOT": bundle.root, "PLUGIN_DATA": bundle.data}
        for key, value in bundle.options.items():
            values["PLUGIN_OPTION_" + re.sub(r"\W", "_", key).upper()] = _text(value)
    return {f"{maker}_{k}": str(v) for maker in ("CLAUDE", "DEEPCODE") for k, v in values.items()}


def variables(
    settings: Settings, bundle: Bundle | None = None, secrets: bool = False
) -> dict[str, str]:
    """What `${…}` stands for: the folders of `environment`, and `user_config.KEY`."""
    folders = environment(settings, bundle and bundle._replace(options={}))
    options = bundle.options.items() if bundle else ()
    hidden = bundle.secret if bundle and not secrets else ()
    return folders | {f"user_config.{k}": _text(v) for k, v in options if k not in hidden}


def expand(value: Any, known: Mapping[str, str]) -> Any:
    """Text or JSON data with each `${NAME}` that is `known` filled in, once. It does not quote:
    for shell code, pass `environment` to the shell and let it expand them."""
    if isinstance(value, str):
        return re.sub(r"\$\{([\w.-]+)\}", lambda match: known.get(match[1], match[0]), value)
    if isinstance(value, Mapping):
        return {key: expand(item, known) for key, item in value.items()}
    return [expand(item, known) for item in value] if isinstance(value, list | tuple) else value


class _Search:
    def __init__(self, settings: Settings, kind: Kind) -> None:
        self._home, self._kind = settings.home, kind
        self._components: list[Component] = []
        self._skipped: list[Skipped] = []
        self._seen: set[object] = set()
        self._entries = self._met = 0

    def add_part(self, part: str | Path | Mapping[str, Any], bundle: Bundle) -> None:
        if isinstance(part, Mapping):
            head = Document(part, str(part.get("prompt") or ""))
            name = f"{bundle.name}:{head.text('name') or bundle.name}"
            inline = Component(self._kind, name, bundle.root, "plugin", head, bundle, inline=True)
            return self._components.append(inline)
        path = bundle.root / part
        path = path if path.exists() else Path(f"{path}.md")
        if not path.exists():
            return self._skip(bundle.root / part, _("it does not exist"))
        return self.add(str(path), "plugin", bundle)

    def add(self, root: str, scope: str, bundle: Bundle | None = None) -> None:
        self._entries = 0
        for path, names, status in self._walk(root, (), (scope, bundle and bundle.name)):
            try:
                head = heads(self._home, self._kind).get(path, status)
            except DeepCodeError as error:
                self._skip(path, str(error).removeprefix(f"{path}:").strip())
                continue
            name = self._name(path, names, head, bundle)
            self._components.append(Component(self._kind, name, Path(path), scope, head, bundle))

    def finish(self, trusted: bool) -> Found:
        if self._components:
            heads(self._home, self._kind).save()
        named: dict[object, Component] = {}
        for each in self._components:
            key = each.path if self._kind == "rules" else each.name
            if each.scope == "project" and not trusted:
                reason = _("the folder is not trusted; see /trust")
                self._skipped.append(Skipped(each.path, reason, untrusted=True))
            elif (first := named.setdefault(key, each)) is not each:
                reason = _("{path} has the same name").format(path=first.path)
                self._skipped.append(Skipped(each.path, reason, fault=False))
        return Found(list(named.values()), self._skipped)

    def _name(self, path: str, names: Sequence[str], head: Document, bundle: Bundle | None) -> str:
        if self._kind == "skills":
            folder = os.path.dirname(path)
            # The folder that a bundle is installed in may be named after its version.
            own = bundle and folder == str(bundle.root) and (head.text("name") or bundle.name)
            name = own or os.path.basename(folder)
        elif self._kind in ("agents", "output-styles"):
            name = head.text("name") or os.path.basename(path)[:-3]
        else:
            name = ":".join(names or [os.path.basename(path)])[:-3]
        name = name if self._kind == "output-styles" else "-".join(name.split())
        return f"{bundle.name}:{name}" if bundle else name

    def _walk(
        self, path: str, names: tuple[str, ...], owner: object
    ) -> Iterator[tuple[str, tuple[str, ...], os.stat_result]]:
        """The files, by name. Links are followed, and what two of them lead to counts once."""
        skills = self._kind == "skills"
        self._entries += 1
        try:
            marker = os.path.join(path, "SKILL.md")
            path = marker if skills and os.path.isfile(marker) else path
            status = os.stat(path)
            self._met += path.lower().endswith("/skill.md")
            if (identity := (status.st_dev, status.st_ino, owner)) in self._seen:
                return
            self._seen.add(identity)
            folder = stat.S_ISDIR(status.st_mode)
            inside = sorted(n for n in os.listdir(path) if n[0] != ".") if folder else []
        except OSError as error:
            if names or os.path.lexists(path):
                self._skip(path, error.strerror or "")
            return
        name = os.path.basename(path).lower()
        if not folder:
            if name == "skill.md" or (name.endswith(".md") and not skills and name != "readme.md"):
                yield path, names, status
            elif skills and len(names) == 1 and name.endswith(".md") and name != "readme.md":
                self._skip(path, _("a skill is a folder with a SKILL.md in it"))
            return
        if len(names) >= MAX_DEPTH or self._entries > MAX_ENTRIES:
            return self._skip(path, _("the folders are too deep, or hold too many files"))
        marked = [entry for entry in inside if skills and entry.lower() == "skill.md"]
        before = self._met
        for entry in marked or inside:
            if entry != "node_modules":
                yield from self._walk(os.path.join(path, entry), (*names, entry), owner)
        if skills and len(names) == 1 and before == self._met:
            self._skip(path, _("a skill is a folder with a SKILL.md in it"))

    def _skip(self, path: str | Path, reason: str) -> None:
        self._skipped.append(Skipped(Path(path), reason))


def _folders(settings: Settings, kind: Kind, own: str, base: str) -> list[str]:
    others = [".claude"] * settings["compat.claude"] + [".agents"] * (kind == "skills")
    return [os.path.join(own, kind), *(os.path.join(base, name, kind) for name in others)]


def _user_folders(settings: Settings, kind: Kind) -> list[str]:
    return _folders(settings, kind, str(settings.home), os.path.expanduser("~"))


def _project_folders(settings: Settings, kind: Kind) -> list[str]:
    """The project's folders, and those above it as far as the root of its repository."""
    bases = [settings.project, *settings.project.parents]
    top = bases.index(git.root(settings.project) or settings.project)
    each = (_folders(settings, kind, f"{base}/.deepcode", str(base)) for base in bases[: top + 1])
    found = [folder for folders in each for folder in folders if os.path.lexists(folder)]
    users = set(map(os.path.realpath, _user_folders(settings, kind))) if found else ()
    return [folder for folder in found if os.path.realpath(folder) not in users]


def _item(settings: Settings, component: Component) -> Item:
    powers = {key: value for key in _POWERS if (value := component.head.get(key))}
    text = "; ".join(f"{key}: {_text(value)}" for key, value in powers.items())
    what = f"{component.kind.removesuffix('s').replace('-', ' ')} {component.name}"
    return Item(os.path.relpath(component.path, settings.project), what, text, text)


def _config(path: Path, scope: str, bundle: Bundle | None = None) -> Config:
    try:
        if not path.is_file():
            raise DeepCodeError(f"{path}: is not a file.")
        values = documents.parse(documents.read_text(path) or "", str(path))
    except DeepCodeError as error:
        return Config({}, path, scope, bundle, str(error))
    return Config(values, path, scope, bundle)


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
