"""Makes a section of each file, so that an edit has only that file sent again."""

import os

from deepcode_builtin.memory import consent, places
from deepcode_builtin.memory.loading import Entry, Loader
from deepcode_sdk import Context, Section
from deepcode_sdk.i18n import translator

_ = translator(__file__)
# The user's files come before the environment, where projects still share a cache.
_USERS_ORDER, _PROJECTS_ORDER = 15, 60
_DISMISSED = "memory.1:dismissed"


async def sections(ctx: Context) -> list[Section]:
    loader = Loader(ctx)
    while ctx.interactive and not ctx.parent and (paths := _unasked(ctx, loader)):
        if await consent.ask(ctx, paths) is None:
            ctx.log.remember(_DISMISSED, [*ctx.log.recall(_DISMISSED, ()), *paths])
        loader = Loader(ctx)
    ctx.log.remember(places.WAITING, loader.waiting or None)
    for source, state, note, _text in loader.entries:
        declined = state == "outside" and os.path.realpath(source.path) in consent.answers(ctx)
        if state in ("cut", "faulty", "outside") and not declined:
            text = _("{name}: {note}.") if state == "cut" else _("{name} is not loaded: {note}.")
            ctx.notify(text.format(name=places.label(ctx, source.path), note=note), "warning")
    return [_section(ctx, entry) for entry in loader.entries if entry.text]


def outside(loader: Loader) -> list[str]:
    held = (entry.source.path for entry in loader.entries if entry.state == "outside")
    return list(dict.fromkeys(map(os.path.realpath, held)))


def _unasked(ctx: Context, loader: Loader) -> list[str]:
    paths = outside(loader)
    asked = {*consent.answers(ctx), *ctx.log.recall(_DISMISSED, ())} if paths else ()
    return [path for path in paths if path not in asked]


def _section(ctx: Context, entry: Entry) -> Section:
    source = entry.source
    name = places.label(ctx, source.path) + (f" (for {source.scope})" if source.scope else "")
    whose = "The user's" if source.users else "The project's"
    return Section(
        name,
        f"{whose} instructions in {name}. Follow them:\n{entry.text}",
        "session",
        _USERS_ORDER if source.users and not source.scope else _PROJECTS_ORDER,
        "rules" if source.rule else "memory",
    )
