"""Notices that a settings file has changed, at the cost of one `stat` for each."""

import os
from weakref import WeakKeyDictionary

from deepcode_sdk import Context
from deepcode_sdk.storage import stamp

_seen: WeakKeyDictionary[Context, list[object]] = WeakKeyDictionary()


def check(ctx: Context) -> None:
    paths = [os.path.expanduser("~/.claude/settings.json")]
    paths += [f"{ctx.home}/settings.{suffix}" for suffix in ("json", "toml")]
    for stem in "settings", "settings.local":
        paths.append(f"{ctx.project}/.claude/{stem}.json")
        paths += [f"{ctx.project}/.deepcode/{stem}.{suffix}" for suffix in ("json", "toml")]
    now = [stamp(path) for path in paths]
    before, _seen[ctx] = _seen.get(ctx, now), now
    if before != now:
        from deepcode_builtin.config.reloading import reload

        reload(ctx)
