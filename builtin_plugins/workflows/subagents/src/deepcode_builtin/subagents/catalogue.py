"""The kinds of agent: from `--agents`, from files, from Python plugins, and built in."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from deepcode_sdk import Agent, Context, DeepCodeError, components, storage
from deepcode_sdk.components import Bundle, Component
from deepcode_sdk.frontmatter import Document, read
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import estimate_tokens, prompt_file

_ = translator(__file__)
GENERAL = "general-purpose"
_LOOKING = {"tools": "Read Grep Glob Bash LSP CodeIndex", "readOnly": True}
_BUILT_IN: dict[str, dict[str, object]] = {
    GENERAL: {"description": "the default, with all your tools"},
    "explore": {"description": "finds and explains code", "model": "haiku", **_LOOKING},
    "plan": {"description": "designs a change", **_LOOKING},
    "research": {
        **_LOOKING,
        "description": "answers from the web and the code",
        "tools": "Read Grep Glob Bash WebFetch WebSearch",
    },
    "review": {"description": "finds bugs in a change", **_LOOKING},
    "security-review": {"description": "finds vulnerabilities in a change", **_LOOKING},
}
_WITHHELD_FROM_PLUGINS = ("hooks", "mcpservers", "permissionmode")
_DESCRIPTION_CHARS = (1_000, 400, 200, 100, 50, 0)


class Kind(NamedTuple):
    """`scope` is built-in, flag, project, user or plugin. `head` may lack the body."""

    name: str
    scope: str
    head: Document
    source: Component | Agent | None = None

    @property
    def description(self) -> str:
        return " ".join(self.head.text("description").replace("\\n", " ").split())

    def read(self, ctx: Context) -> Document:
        """The whole definition, as it is now."""
        source = self.source
        if isinstance(source, Agent):
            return self.head._replace(body=source.prompt(ctx))
        if source is None:
            has_file = self.scope == "built-in" and self.name != GENERAL
            body = prompt_file(__file__, f"{self.name}.md") if has_file else self.head.body
            return self.head._replace(body=body)
        document = source.read()
        if not components.accepted(ctx.settings, source, document):
            text = _(
                "The hooks, servers or mode of {path} are new since you trusted it. Run /trust."
            )
            raise DeepCodeError(text.format(path=source.path))
        lost = _WITHHELD_FROM_PLUGINS if source.bundle else ()
        fields = {k: v for k, v in document.fields.items() if _folded(k) not in lost}
        known = components.variables(ctx.settings, source.bundle)
        return Document(fields, components.expand(document.body, known))


class Catalogue:
    """Of two agents with one name the stronger counts, in the weaker one's place in the list."""

    def __init__(self, ctx: Context) -> None:
        registry = ctx.registry
        self.found = components.find(ctx.settings, "agents", registry.all(Bundle).values())
        built_in = [Kind(name, "built-in", Document(fields)) for name, fields in _BUILT_IN.items()]
        declared = [_declared(agent) for agent in registry.all(Agent).values()]
        files = [Kind(each.name, each.scope, each.head, each) for each in self.found.loaded]
        given = _given(ctx.settings.options.get("agents", ""))
        named = {kind.name.lower(): kind for kind in (*built_in, *declared, *files, *given)}
        self.kinds = {kind.name: kind for kind in named.values()}

    def find(self, name: str) -> Kind | None:
        """Also by another spelling, or by a plugin's agent's short name if only one has it."""
        if name in self.kinds:
            return self.kinds[name]
        wanted, kinds = _folded(name), self.kinds.values()
        same = [kind for kind in kinds if _folded(kind.name) == wanted]
        same = same or [k for k in kinds if _folded(k.name.rpartition(":")[2]) == wanted]
        return same[0] if len(same) == 1 else None

    def get(self, name: str) -> Kind:
        if kind := self.find(name):
            return kind
        from difflib import get_close_matches

        text = _("There is no agent {name}. Choose from: {known}.")
        known = ", ".join(get_close_matches(name, self.kinds, 12, cutoff=0))
        if any(skipped.untrusted for skipped in self.found.skipped):
            text += " " + _("The project's own agents wait for trust: see /trust.")
        raise DeepCodeError(text.format(name=name, known=known))


def listing(kinds: list[Kind], tokens: int) -> str:
    """A line for each agent. Descriptions shrink until it fits, and at last names are left out."""

    def line(kind: Kind, room: int) -> str:
        about = kind.description
        if kind.scope != "built-in" and about[room:]:
            about = about[:room] + "…" * bool(room)
        about += " (read-only)" * kind.head.flag("readOnly")
        return f"- {kind.name}: {about}".removesuffix(": ")

    for room in _DESCRIPTION_CHARS:
        lines = [line(kind, room) for kind in kinds]
        if estimate_tokens("\n".join(lines)) <= tokens:
            break
    while lines and estimate_tokens("\n".join(lines)) > tokens:
        del lines[len(lines) * 9 // 10 :]
    rest = [f"- and {len(kinds) - len(lines)} more"] * (len(lines) < len(kinds))
    return "\n".join(["Agents for Task's subagent_type:", *lines, *rest]) if kinds else ""


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


def _declared(agent: Agent) -> Kind:
    tools = None if agent.tools is None else list(agent.tools)
    fields = {"description": agent.description, "model": agent.model, "tools": tools}
    return Kind(agent.name, "plugin", Document(fields), agent)


def _given(source: str) -> Iterator[Kind]:
    """The agents of `--agents`."""
    if not source:
        return
    inline, path = source.lstrip().startswith(("{", "[")), Path(source).expanduser()
    if not inline and path.is_dir():
        for file in sorted(path.rglob("*.md")):
            if file.name.lower() != "readme.md":
                document = read(file)
                yield Kind("-".join((document.text("name") or file.stem).split()), "flag", document)
        return
    if (text := source if inline else storage.read_text(path)) is None:
        raise DeepCodeError(_("--agents: there is no file or folder {path}.").format(path=path))
    for name, fields in storage.parse(text, "--agents").items():
        if not isinstance(fields, Mapping) or not isinstance(fields.get("prompt"), str):
            problem = _('--agents: {name} must be an object with a "description" and a "prompt".')
            raise DeepCodeError(problem.format(name=name))
        yield Kind(name, "flag", Document(fields, fields["prompt"]))
