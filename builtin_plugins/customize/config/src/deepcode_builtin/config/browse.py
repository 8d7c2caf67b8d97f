"""The `/config` command: finds a setting by questions, and changes it."""

import re
from typing import Any

from deepcode_builtin.config import changing, showing
from deepcode_builtin.config.reloading import reload
from deepcode_sdk import Choice, Context, DeepCodeError, Display, Question, Setting, i18n
from deepcode_sdk.redaction import redacted
from deepcode_sdk.settings_files import settings_file

_ = i18n.translator(__file__)
_EVERYDAY = ("model", "effortLevel", "permissions.defaultMode", "language", "outputStyle")


async def run(ctx: Context, arguments: str) -> Display | str | None:
    key, text = (*re.split(r"\s*=\s*|\s+", arguments.strip(), maxsplit=1), "")[:2]
    if text:
        return _apply(ctx, key, changing.parsed(ctx.app, ctx.settings, key, [text]), "user")
    everyday = [name for name in _EVERYDAY if name in ctx.settings.declared]
    keys = list(dict.fromkeys([*everyday, *sorted(ctx.settings.declared, key=str.lower)]))
    if key in keys:
        keys = [key]
    elif key not in ("", "list"):
        keys = _matching(ctx, keys, key)
    if key == "list" or not ctx.interactive:
        return showing.table(ctx.settings, keys)
    setting = await _pick(ctx, keys)
    return await _change(ctx, setting) if setting else None


def _matching(ctx: Context, keys: list[str], word: str) -> list[str]:
    declared = ctx.settings.declared
    found = [key for key in keys if word.lower() in f"{key} {declared[key].description}".lower()]
    return found or [changing.owner(ctx.settings, word).key]


async def _pick(ctx: Context, keys: list[str]) -> Setting | None:
    settings = ctx.settings

    def choice(key: str) -> Choice:
        value = showing.cell(showing.value_of(settings, key))
        return Choice(key, key, f"{value} ({showing.origin(settings, key)})".strip())

    if keys[1:]:
        question = Question(_("Which setting?"), tuple(map(choice, keys)), _("Settings"))
        keys = list(answer.choices) if (answer := await ctx.ask(question)) else []
    return settings.declared.get("".join(keys[:1]))


async def _change(ctx: Context, setting: Setting) -> str | None:
    key, problem = setting.key, ""
    while answer := await ctx.ask(_question(ctx, setting, problem)):
        action = "".join(answer.choices[:1])
        if action == "reset":
            return _reset(ctx, key)
        text = action.removeprefix("=") if action.startswith("=") else answer.text.strip()
        if not text:
            break
        try:
            value = changing.parsed(ctx.app, ctx.settings, key, [text])
        except DeepCodeError as error:
            problem = str(error)
            continue
        scope = "user" if setting.secret else await _scope(ctx)
        return _apply(ctx, key, value, scope) if scope else None
    return None


def _question(ctx: Context, setting: Setting, problem: str) -> Question:
    settings, key = ctx.settings, setting.key
    rows = [(showing.cell(setting.default) or "-", _("default"))]
    for value, layer in settings.sources(key):
        source = showing.place(settings, layer.path or layer.name)
        rows.append((showing.spelled(redacted(value, setting.secret)), source))
    display = Display("table", rows=((_("Value"), _("From")), *rows))
    text = f"{setting.description}\n{problem}".strip()
    if setting.secret:
        return Question(text, title=key, display=display, secret=True)
    offered = [Choice(f"={name}", name) for name in changing.choices(ctx.app, settings, setting)]
    # The value in force comes first, so that a stray Enter changes nothing.
    offered.sort(key=lambda choice: choice.label != showing.spelled(settings[key]))
    label = _("Add an item") if setting.kind is list else _("Type a value")
    entries = offered or [Choice("type", label, takes_text=True)]
    if settings.sources(key):
        entries.append(Choice("reset", _("Reset"), _("Remove it from DeepCode's settings files.")))
    return Question(text, tuple(entries), key, display)


async def _scope(ctx: Context) -> str:
    labels = {
        "user": _("For me, in every project"),
        "local": _("For me, in this project"),
        "project": _("For everyone in this project"),
    }
    entries = [
        Choice(scope, label, showing.place(ctx.settings, settings_file(ctx.settings, scope)))
        for scope, label in labels.items()
    ]
    entries.append(Choice("session", _("For this session only")))
    answer = await ctx.ask(Question(_("Where should it apply?"), tuple(entries), _("Settings")))
    return "".join(answer.choices[:1]) if answer else ""


def _apply(ctx: Context, key: str, value: Any, scope: str) -> str:
    """A list is added to: replacing one by accident could cost the user their deny rules."""
    add = isinstance(value, list)
    own = [old for old, layer in ctx.settings.sources(key) if layer.scope == "session"]
    if scope == "session":
        ctx.configure(key, [*own[0], *value] if add and own else value)
        return _("{key} is set for this session.").format(key=key)
    saved = changing.assign(ctx.app, ctx.settings, scope, key, value, add)
    reload(ctx, quiet=True)
    i18n.follow(ctx.settings)
    if own and not add:
        ctx.configure(key, value)
        return saved
    return f"{saved} {changing.obstacle(ctx.settings, scope, key)}".strip()


def _reset(ctx: Context, key: str) -> str:
    for _value, layer in ctx.settings.sources(key):
        if layer.scope == "session":
            ctx.configure(key, None)
        elif layer.scope in changing.SCOPES and not layer.claude:
            changing.save(ctx.app, ctx.settings, layer.scope, key, lambda old: None)
    reload(ctx, quiet=True)
    source = showing.origin(ctx.settings, key)
    return _("{key} now comes from: {source}").format(key=key, source=source)
