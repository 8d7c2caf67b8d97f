"""Recognises a plugin in Claude Code's format, and lists what it would run."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from deepcode_builtin.installer.fetched import Draft
from deepcode_builtin.installer.index import allows
from deepcode_sdk import DeepCodeError, __version__, storage
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import Installed

_ = translator(__file__)
MANIFESTS = (".claude-plugin/plugin.json", "plugin.json")
_PROGRAMS = {
    "hooks": "hooks/hooks.json",
    "mcpServers": ".mcp.json",
    "lspServers": ".lsp.json",
    "statusLines": "settings.json",
}
_PARTS = ("skills", "SKILL.md", "commands", "agents", "output-styles", "hooks/hooks.json")
_IN_MARKDOWN = r"!`([^`\n]+)`|^```!\s*\n(.*?)^```"
_IN_FRONTMATTER = r"^[\s-]*(?:command|url):[ \t]*(\S.*(?:\n[ \t]+(?!\S+:)\S.*)*)"
_PRE_APPROVED = r"^allowed-tools:.*(?:\n[ \t-].*)*"


def is_bundle(folder: Path) -> bool:
    return any((folder / name).exists() for name in (*MANIFESTS, *_PARTS, ".mcp.json", ".lsp.json"))


def inspect(folder: Path, name: str, entry: Mapping[str, Any]) -> Draft:
    """`name` serves when there is no manifest. A marketplace's `entry` is merged into the copy's
    manifest, so that the folder says all there is to say."""
    path = next((folder / m for m in MANIFESTS if (folder / m).is_file()), folder / MANIFESTS[0])
    manifest = _read(folder, path)
    if entry:
        manifest = {
            **entry,
            **(manifest if entry.get("strict", True) else {}),
            "name": entry["name"],
        }
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(manifest, ensure_ascii=False, indent=2), "utf-8")
    name = str(manifest.get("name") or re.sub(r"[^A-Za-z0-9._]+", "-", name).strip("-._"))
    version = re.sub(r"[^A-Za-z0-9.+-]", "", str(manifest.get("version") or "")).strip(".+-")[:50]
    _check_engine(name, manifest.get("engines"))
    about = str(manifest.get("description") or "")
    return Draft(Installed(name or "bundle", version or "0", "bundle", about), folder)


def survey(draft: Draft) -> Draft:
    """Adds what it has and what it would run, for which every file is looked at."""
    folder = draft.path
    counts = (
        (_("skills"), "**/SKILL.md"),
        (_("commands"), "commands/**/*.md"),
        (_("agents"), "agents/**/*.md"),
    )
    found = {label: len(list(folder.glob(pattern))) for label, pattern in counts}
    manifests = [_read(folder, folder / name) for name in MANIFESTS]
    picked = manifests[0].get("skills")
    if isinstance(picked, list) and (folder / ".claude-plugin/marketplace.json").exists():
        files = (
            path
            for place in picked
            for path in folder.glob("**/SKILL.md")
            if path.is_relative_to(folder / str(place))
        )
        found[_("skills")] = len(set(files))  # the plugins at a marketplace's root share a folder
    return draft._replace(
        runs=tuple(dict.fromkeys(_runs(folder, manifests))),
        offers=", ".join(f"{label}: {count}" for label, count in found.items() if count),
    )


def _check_engine(name: str, engines: Any) -> None:
    versions = str(engines.get("deepcode", "")) if isinstance(engines, dict) else ""
    # npm's `^` and `~` have no spelling in Python's ranges; their lower bound is checked.
    spelt = ",".join(
        re.findall(r"[<>]=?\d[\w.]*", re.sub(r"[\^~]", ">=", versions).replace(" ", ""))
    )
    if not allows(spelt, __version__):
        problem = _("{name} needs {what} {versions}, and this is {present}.")
        raise DeepCodeError(
            problem.format(name=name, what="DeepCode", versions=versions, present=__version__)
        )


def _runs(folder: Path, manifests: list[dict[str, Any]]) -> Iterator[str]:
    inner = (manifest.get("contributes") for manifest in manifests)
    holders = manifests + [contributes for contributes in inner if isinstance(contributes, dict)]
    for key, default in _PROGRAMS.items():
        values: list[Any] = [default]
        for holder in holders:
            values += value if isinstance(value := holder.get(key), list) else [value]
        for value in values:
            data = _read(folder, folder / value) if isinstance(value, str) else value
            yield from _commands(data, key)
    for holder in holders:
        yield from _commands(holder.get("settings"), "statusLines")
        yield from _inline([holder.get(key) for key in ("commands", "skills")])
    yield from (f"bin: {path.name}" for path in sorted(folder.glob("bin/*")))
    for path in sorted(folder.glob("**/*.md")):
        if path.is_file() and path.name != "README.md":
            text = path.read_text("utf-8-sig", "replace")
            head = text[3:].partition("\n---")[0] if text.startswith("---") else ""
            inline = map("".join, re.findall(_IN_MARKDOWN, text, re.MULTILINE | re.DOTALL))
            for command in *inline, *re.findall(_IN_FRONTMATTER, head, re.MULTILINE):
                yield f"{path.relative_to(folder)}: {command.strip()}"
            for tools in re.findall(_PRE_APPROVED, head, re.MULTILINE):
                if "Bash" in tools:
                    yield f"{path.relative_to(folder)}: {tools.strip()}"


def _inline(data: Any) -> Iterator[str]:
    """What the commands that stand in a manifest itself would run."""
    if isinstance(data, str):
        found = [*map("".join, re.findall(_IN_MARKDOWN, data, re.MULTILINE | re.DOTALL))]
        found += re.findall(r"\bBash\b(?:\([^)]*\))?", data)
        yield from (f"commands: {text.strip()}" for text in found)
    elif isinstance(data, list | dict):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _inline(item)
        yield from _commands(data.get("hooks"), "hooks") if isinstance(data, dict) else ()


def _commands(data: Any, label: str) -> Iterator[str]:
    """Each command or address at any depth, labelled with the event or server that it is for."""
    if isinstance(data, str) and re.fullmatch(r"hooks [A-Z]\w*", label):
        yield f"{label}: {data}"  # a hook may be written as its command alone
    elif isinstance(data, list):
        for item in data:
            yield from _commands(item, label)
    elif isinstance(data, dict):
        for key, value in data.items():
            if key in ("command", "url", "headersHelper") and isinstance(value, str):
                arguments = data.get("args") if isinstance(data.get("args"), list) else []
                yield f"{label}: {' '.join(map(str, [value, *(arguments or ())]))}"
            else:
                yield from _commands(value, label if key in _PROGRAMS else f"{label} {key}")


def _read(folder: Path, path: Path) -> dict[str, Any]:
    if not path.resolve().is_relative_to(folder.resolve()):
        problem = _("{label} has a path that leads outside its folder: {name}")
        raise DeepCodeError(problem.format(label=MANIFESTS[1], name=path))
    return storage.parse(storage.read_text(path) or "", path.name)
