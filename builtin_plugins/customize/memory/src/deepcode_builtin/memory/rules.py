"""Finds the files in `rules/`, and says which paths each is for."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from deepcode_sdk import Context, DeepCodeError, components, frontmatter
from deepcode_sdk.files import Files

_OWN_FOLDERS = (".claude", ".deepcode")


class Rule(NamedTuple):
    """`patterns` are relative to `base`. With none, the rule always applies."""

    path: Path
    base: Path
    patterns: tuple[str, ...]
    users: bool

    @property
    def scope(self) -> list[str]:
        return [str(self.base), *self.patterns]


def standing_rules(ctx: Context) -> list[Rule]:
    """The user's, and then the project's from the root of its repository down."""
    return sorted(_found(ctx, ctx.project), key=lambda rule: (not rule.users, len(rule.base.parts)))


def rules_in(ctx: Context, folder: Path) -> list[Rule]:
    """Those of one sub-folder."""
    return [rule for rule in _found(ctx, folder) if rule.base == folder]


def matches(ctx: Context, patterns: Sequence[str], base: str | Path, file: Path) -> bool:
    """As in `.gitignore`, a folder covers what is in it, and a later `!pattern` takes away."""
    if not file.is_relative_to(base):
        return False
    relative, found = file.relative_to(base), False
    names = [str(name) for name in (relative, *relative.parents[:-1])]
    for pattern in patterns:
        glob = pattern.removeprefix("!").rstrip("/")
        with suppress(DeepCodeError):  # a pattern that cannot be used matches nothing
            if any(map(ctx.get(Files).matcher(glob), names)):
                found = not pattern.startswith("!")
    return found


def _found(ctx: Context, folder: Path) -> list[Rule]:
    settings = copy.copy(ctx.settings)
    settings.project = folder
    found = components.find(settings, "rules")
    heads = {each.path: each.head for each in found.loaded}
    for path in (each.path for each in found.skipped):
        # It may only be in an older encoding. Any real fault is reported when it is loaded.
        heads[path] = frontmatter.Document()
        with suppress(DeepCodeError):
            heads[path] = frontmatter.parse(ctx.get(Files).read(path).text)
    own = ctx.home / "rules", Path.home() / ".claude/rules"
    rules = []
    for path, head in heads.items():
        users = any(map(path.is_relative_to, own))
        holders = (each.parent.parent for each in (path, *path.parents) if _is_rules(each))
        patterns = tuple(head.words("paths", spaces=False) or head.words("globs", spaces=False))
        always = head.flag("alwaysApply") or patterns in (("**",), ("**/*",))
        base = ctx.project if users else next(holders)
        rules.append(Rule(path, base, () if always else patterns, users))
    return rules


def _is_rules(folder: Path) -> bool:
    return folder.name == "rules" and folder.parent.name in _OWN_FOLDERS
