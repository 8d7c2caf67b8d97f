"""The language servers that are known: the user's, the bundles', and the usual ones."""

import os
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from deepcode_sdk import Context, ToolError, components
from deepcode_sdk.components import Bundle
from deepcode_sdk.i18n import translator
from deepcode_sdk.shell import Shell
from deepcode_sdk.worktrees import workspace

_ = translator(__file__)
_PROJECT_TOOLS = (".venv/bin", "venv/bin", "node_modules/.bin")
_PYTHON = {".py": "python", ".pyi": "python"}
_SCRIPT = {
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
    ".tsx": "typescriptreact",
    ".jsx": "javascriptreact",
}
# The syntax server would answer from one file while the project loads, and typings are downloads.
_TSSERVER = {"tsserver": {"useSyntaxServer": "never"}, "disableAutomaticTypingAcquisition": True}


def _usual(line: str, languages: Mapping[str, str], **more: Any) -> dict[str, Any]:
    command, *args = line.split()
    return {"command": command, "args": args, "extensionToLanguage": languages, **more}


USUAL = {
    "pyright": _usual("pyright-langserver --stdio", _PYTHON, install="npm install -g pyright"),
    "basedpyright": _usual("basedpyright-langserver --stdio", _PYTHON),
    "ty": _usual("ty server", _PYTHON, install="uv tool install ty"),
    "pylsp": _usual("pylsp", _PYTHON),
    "typescript": _usual(
        "typescript-language-server --stdio",
        _SCRIPT,
        install="npm install -g typescript-language-server typescript@5",
        initializationOptions=_TSSERVER,
    ),
    "gopls": _usual("gopls", {".go": "go"}, install="go install golang.org/x/tools/gopls@latest"),
    "rust-analyzer": _usual(
        "rust-analyzer", {".rs": "rust"}, install="rustup component add rust-analyzer"
    ),
}
_FIELDS = {
    **dict.fromkeys(("command", "workspaceFolder", "install"), (str, '"…"')),
    **dict.fromkeys(
        ("extensionToLanguage", "env", "initializationOptions", "settings"), (dict, "{…}")
    ),
    "args": (list | tuple, "[…]"),
    "disabled": (bool, "true / false"),
}


class Definition(NamedTuple):
    """`languages` gives the language's id for each extension."""

    name: str
    source: str
    argv: Sequence[str]
    languages: Mapping[str, str]
    env: Mapping[str, str]
    options: Mapping[str, Any]
    settings: Mapping[str, Any]
    folder: str
    install: str

    def program(self, ctx: Context) -> str | None:
        """Where it is installed. A relative entry in PATH, which means the project, is skipped.
        The project's own tools come after PATH, and like any server need the user's trust."""
        if "/" in (command := os.path.expanduser(self.argv[0])):
            return shutil.which(str(ctx.project / command))
        path = {**ctx.get(Shell).environment(), **self.env}.get("PATH", os.defpath)
        own = [top / name for top in (workspace(ctx), ctx.project) for name in _PROJECT_TOOLS]
        folders = [*filter(os.path.isabs, path.split(":")), *map(str, own)]
        return next(filter(None, (shutil.which(os.path.join(f, command)) for f in folders)), None)

    @property
    def advice(self) -> str:
        return f"To install {self.name}: {self.install}" if self.install else ""


def definitions(ctx: Context) -> tuple[list[Definition], list[str]]:
    """The servers, strongest first, and what is wrong with those that are left out."""
    problems: list[str] = []
    named: dict[str, Definition | None] = {}
    for name, entry, source, bundle in _entries(ctx, problems):
        try:
            if name not in named:
                named[name] = _definition(ctx, name, entry, source, bundle)
        except ValueError as error:
            problems.append(f"{source}: lspServers.{name}: {error}")
    return [each for each in named.values() if each], problems


def choose(ctx: Context, path: Path) -> tuple[Definition, str]:
    """The first installed server for a file, and its program."""
    known, problems = definitions(ctx)
    for problem in problems:
        ctx.notify(problem, "warning")
    fitting = [each for each in known if path.suffix.lower() in each.languages]
    for each in fitting:
        if program := each.program(ctx):
            return each, program
    missing = ", ".join(each.argv[0] for each in fitting)
    lines = [
        f"No language server for {path.name} is installed (looked for {missing})."
        if fitting
        else f"No language server is set up for {path.name}. The user can add one in lspServers.",
        *(each.advice for each in fitting if each.install),
        *problems,
        "Until then, use CodeIndex or Grep.",
    ]
    raise ToolError("\n".join(lines))


def _entries(ctx: Context, problems: list[str]) -> Iterator[tuple[str, Any, str, Bundle | None]]:
    for name, entry in ctx.settings["lspServers"].items():
        layers = (layer for given, layer in ctx.settings.sources("lspServers") if name in given)
        yield name, entry, [layer.name for layer in layers][-1], None
    for config in components.configs(ctx.settings, "lsp", ctx.registry.all(Bundle).values()):
        problems += [config.problem] if config.problem else []
        wrapped = config.values.get("lspServers")
        for name, entry in (wrapped if isinstance(wrapped, dict) else config.values).items():
            yield name, entry, str(config.path), config.bundle
    for name in USUAL:
        yield name, {}, "", None


def _definition(
    ctx: Context, name: str, entry: Any, source: str, bundle: Bundle | None
) -> Definition | None:
    entry = {"disabled": not entry} if isinstance(entry, bool) else entry
    if not isinstance(entry, dict):
        raise ValueError(_("It must be an object, or false."))
    for key, (kind, form) in _FIELDS.items():
        if key in entry and not isinstance(entry[key], kind):
            raise ValueError(_("{key} must have the form {form}.").format(key=key, form=form))
    if entry.get("disabled"):
        return None
    # An entry builds on the usual server of its name, or of its program.
    program = os.path.basename(entry.get("command", ""))
    same = (each for each in USUAL.values() if each["command"] == program)
    usual = next(same, None) or USUAL.get(name, {})
    if program and program != usual.get("command"):
        usual = {key: usual[key] for key in ("extensionToLanguage",) if key in usual}
    known = ctx.get(Shell).environment() | components.variables(ctx.settings, bundle, secrets=True)
    entry = components.expand({**usual, **entry}, known)
    for key in "command", "extensionToLanguage":
        if not entry.get(key):
            raise ValueError(_("{key} is missing.").format(key=key))
    command = entry["command"]
    whole_line = not entry.get("args") and not (ctx.project / command).exists()
    words = (whole_line and shlex.split(command)) or [command]
    env = {key: str(value) for key, value in entry.get("env", {}).items()}
    return Definition(
        name,
        source,
        [*words, *map(str, entry.get("args", ()))],
        {f".{k.lstrip('*.').lower()}": str(v) for k, v in entry["extensionToLanguage"].items()},
        components.environment(ctx.settings, bundle) | env,
        entry.get("initializationOptions", {}),
        entry.get("settings", {}),
        entry.get("workspaceFolder", ""),
        entry.get("install", ""),
    )
