"""Turns a manifest's keys, in either spelling, into the parts that other plugins read."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from deepcode_builtin.bundles.manifest import MARKETPLACE, document, listed, table
from deepcode_sdk import DeepCodeError, Mode, frontmatter
from deepcode_sdk.i18n import translator

_ = translator(__file__)
# For each key: its kind, and the usual place if the key adds to that instead of replacing it.
_KEYS = {
    "skills": ("skills", "skills"),
    "commands": ("commands", ""),
    "agents": ("agents", ""),
    "outputStyles": ("output-styles", ""),
    "hooks": ("hooks", "hooks/hooks.json"),
    "mcpServers": ("mcp", ".mcp.json"),
    "lspServers": ("lsp", ".lsp.json"),
    "statusLines": ("statusLines", ""),
}
_FIELDS = {"argumentHint": "argument-hint", "allowedTools": "allowed-tools", "content": "prompt"}


class Parts:
    """`found` is for a `Bundle`. What is faulty is left out, and told of in `problems`."""

    def __init__(self, root: Path, manifest: Mapping[str, Any]) -> None:
        self._root, self._manifest = root, manifest
        self.found: dict[str, list[Any]] = {}
        self.problems: list[str] = []
        self.settings = table(manifest.get("settings"))
        try:
            self.settings = document(f"{root}/settings.json") or self.settings
        except DeepCodeError as error:
            self.problems.append(str(error))
        for key, (kind, usual) in _KEYS.items():
            # Hooks and servers are always listed, so that their plugins can tell if there are any.
            if (written := self._written(key)) or usual.endswith(".json"):
                adds = usual and os.path.exists(f"{root}/{usual}") and not self._picks(key, written)
                self.found[kind] = [usual] * bool(adds) + list(self._checked(key, written))
        if line := table(self.settings.get("statusLine")):
            self.found.setdefault("statusLines", []).append(line)
        self.modes = tuple(self._checked("modes", self._written("modes")))

    def _written(self, key: str) -> list[Any]:
        holders = self._manifest, table(self._manifest.get("contributes"))
        written = [item for holder in holders for item in listed(holder.get(key))]
        if key == "commands":  # Claude Code also takes an object of commands by name
            return [each for item in written for each in _by_name(item)]
        return written

    def _picks(self, key: str, written: list[Any]) -> bool:
        """The plugins at a marketplace's root share one `skills` folder, and each picks its own."""
        inside = (os.path.normpath(str(item)).startswith("skills/") for item in written)
        return key == "skills" and all(inside) and (self._root / MARKETPLACE).exists()

    def _checked(self, key: str, written: list[Any]) -> Iterator[Any]:
        for item in written:
            try:
                yield self._part(key, item)
            except DeepCodeError as error:
                self.problems.append(f"{key}: {error}")

    def _part(self, key: str, item: Any) -> Any:
        if key == "modes":
            return _mode(table(item))
        if isinstance(item, str) and key != "statusLines":
            if key == "mcpServers" and item.endswith((".mcpb", ".dxt")):
                raise DeepCodeError(_("{name} is not supported.").format(name=item))
            return self._path(item)
        if not isinstance(item, Mapping):
            raise DeepCodeError(_("{entry} is not an object.").format(entry=item))
        if key == "commands":
            return self._command(item)
        if key == "mcpServers":
            return {name: self._server(entry) for name, entry in item.items()}
        return item

    def _path(self, text: str) -> str:
        path = os.path.normpath(text)
        if os.path.isabs(path) or path.partition("/")[0] == ".." or "\0" in path:
            raise DeepCodeError(_("{path} is outside the plugin's folder.").format(path=text))
        return text

    def _command(self, item: Mapping[str, Any]) -> dict[str, Any]:
        """One that has its own text, or another name for a skill or a file."""
        fields = {_FIELDS.get(key, key): value for key, value in item.items()}
        if item.get("skill") and item.get("name"):  # the model has the skill itself on its list
            return {"description": item["skill"], "disable-model-invocation": True, **fields}
        if item.get("source"):
            source = frontmatter.read(self._root / self._path(str(item["source"])))
            return {**source.fields, **fields, "prompt": source.body}
        if not (fields.get("name") and fields.get("prompt")):
            raise DeepCodeError(_("each needs a name, and a prompt or a skill."))
        return fields

    def _server(self, entry: Any) -> Any:
        """A server starts in the project, so a relative path to the bundle's file is spelt out."""

        def full(word: Any) -> Any:
            relative = isinstance(word, str) and "/" in word and not os.path.isabs(word)
            mine = relative and os.path.isfile(self._root / word)
            return f"${{CLAUDE_PLUGIN_ROOT}}/{word}" if mine else word

        if not isinstance(entry, Mapping) or "command" not in entry:
            return entry
        words = entry.get("args")
        more = {"args": list(map(full, words))} if isinstance(words, list) else {}
        return {**entry, "command": full(entry["command"]), **more}


def _by_name(item: Any) -> list[Any]:
    if isinstance(item, Mapping) and all(isinstance(each, Mapping) for each in item.values()):
        return [{**fields, "name": name} for name, fields in item.items()]
    return [item]


def _mode(item: Mapping[str, Any]) -> Mode:
    """A denial of `*` is for what `allow` leaves open: as a rule it would deny everything."""
    name, policy = item.get("name"), table(item.get("policy"))
    if not (name and isinstance(name, str) and policy):
        raise DeepCodeError(_("each needs a name and a policy."))
    allow, deny = (tuple(map(str, listed(policy.get(key)))) for key in ("allow", "deny"))
    rules = (f"{word} {', '.join(r)}" for word, r in (("allow", allow), ("deny", deny)) if r)
    summary = "; ".join(rules)
    about = f"{item['description']} ({summary})" if item.get("description") else summary
    others = tuple(rule for rule in deny if rule != "*")
    reminder = f"{name} mode is on: {summary}."
    return Mode(name, about, "deny" if "*" in deny else "ask", allow, others, reminder=reminder)
