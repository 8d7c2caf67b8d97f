"""`/permissions` and `/add-dir`."""

import os
from pathlib import Path

from deepcode_builtin.policy.rulebook import rulebook
from deepcode_builtin.policy.rules import Rule, parse_rule
from deepcode_builtin.policy.written import DECISIONS, FOLDERS
from deepcode_sdk import Choice, Context, DeepCodeError, Display, Question
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Shown
from deepcode_sdk.settings_files import change_setting, settings_file
from deepcode_sdk.text import short_path
from deepcode_sdk.trust import add_to_setting, own_change, refresh

_ = translator(__file__)
_SCOPES = ("session", "local", "project", "user")


async def permissions(ctx: Context, arguments: str) -> Display | str | None:
    action, _space, rest = arguments.strip().partition(" ")
    if action in DECISIONS:
        return await _add(ctx, action, rest.strip())
    if action == "remove":
        return await _remove(ctx, rest.strip())
    if action not in ("", "list"):
        raise DeepCodeError(_("Use: /permissions [list | allow|ask|deny RULE | remove RULE]"))
    if action or not ctx.interactive:
        return _table(ctx)
    ctx.emit(Shown(_table(ctx)))
    choices = (
        Choice("done", _("No")),
        Choice("allow", _("Add an allow rule")),
        Choice("ask", _("Add an ask rule")),
        Choice("deny", _("Add a deny rule")),
        *([Choice("remove", _("Remove a rule"))] if _rules(ctx) else []),
    )
    chosen = await _choose(ctx, _("Change the rules?"), choices)
    return None if chosen in ("", "done") else await permissions(ctx, chosen)


async def add_dir(ctx: Context, arguments: str) -> str | None:
    if not (name := arguments.strip().strip("'\"")):
        title = _("The working folders. To add one: /add-dir PATH")
        return "\n".join([title, *map(str, rulebook(ctx).folders())])
    folder = os.path.realpath(ctx.cwd / os.path.expanduser(name))
    if not os.path.isdir(folder):
        raise DeepCodeError(_("{path} is not a folder.").format(path=folder))
    if Path(folder) not in rulebook(ctx).folders():
        if not (scope := await _scope(ctx, _SCOPES[:2])):
            return None
        add_to_setting(ctx, FOLDERS, [folder], scope)
    return _("{path} is a working folder.").format(path=folder)


def _rules(ctx: Context) -> list[tuple[str, Rule]]:
    return [(decision, rule) for decision in DECISIONS for rule in rulebook(ctx).rules(decision)]


def _table(ctx: Context) -> Display:
    book = rulebook(ctx)
    rows = [
        (decision, rule.text, short_path(rule.source, ctx.project))
        for decision, rule in _rules(ctx)
    ]
    rows += [("deny", p.rule.text, short_path(p.rule.source, ctx.project)) for p in book.ignored()]
    for key, layer in ctx.settings.withheld():
        if key == "permissions.allow" and isinstance(texts := layer.find(key), list):
            rows += [
                (_("awaits /trust"), str(text), short_path(layer.name, ctx.project))
                for text in texts
            ]
    rows += [(_("folder"), str(folder), "") for folder in book.folders()]
    title = _("Permissions, in {mode} mode").format(mode=book.mode.name)
    return Display("table", title=title, rows=((_("Kind"), _("Rule"), _("From")), *rows))


async def _add(ctx: Context, decision: str, text: str) -> str | None:
    if not text:
        answer = await ctx.ask(Question(_("Which rule? For example: Bash(npm test *)")))
        if not (text := answer.text.strip() if answer else ""):
            return None
    try:
        parse_rule(text, decision)
    except ValueError as error:
        problem = _("{rule} is no rule: {problem}.").format(rule=text, problem=error)
        raise DeepCodeError(problem) from None
    if not (scope := await _scope(ctx, _SCOPES)):
        return None
    add_to_setting(ctx, f"permissions.{decision}", [text], scope)
    return _("Added: {decision} {rule}").format(decision=decision, rule=text)


async def _remove(ctx: Context, text: str) -> str | None:
    found = [(decision, rule) for decision, rule in _rules(ctx) if text in ("", rule.text)]
    if not found:
        raise DeepCodeError(_("There is no such rule. See: /permissions list"))
    if not text:
        labels = [
            (f"{decision} {rule.text}", short_path(rule.source, ctx.project))
            for decision, rule in found
        ]
        choices = tuple(Choice(str(index), *label) for index, label in enumerate(labels))
        if not (chosen := await _choose(ctx, _("Remove which rule?"), choices)):
            return None
        found = [found[int(chosen)]]
    for decision, rule in found:
        _drop(ctx, f"permissions.{decision}", rule)
    return _("Removed: {rule}").format(rule=found[0][1].text)


def _drop(ctx: Context, key: str, rule: Rule) -> None:
    if rule in rulebook(ctx).granted():
        return rulebook(ctx).revoke(rule)

    def without(items: list[object] | None) -> list[object]:
        return [item for item in items or () if str(item).strip() != rule.text]

    items, layer = next(
        found for found in ctx.settings.sources(key) if found[1].name == rule.source
    )
    if layer.scope == "session":
        return ctx.configure(key, without(items))
    if layer.path is None or layer.claude:
        text = _("{rule} comes from {source}, which DeepCode does not write. Remove it there.")
        raise DeepCodeError(text.format(rule=rule.text, source=rule.source))
    with own_change(ctx.app, ctx.settings):
        change_setting(layer.path, key, without)
    return refresh(ctx)


async def _scope(ctx: Context, scopes: tuple[str, ...]) -> str:
    labels = {
        "session": _("For this session"),
        "local": _("In this project, for me"),
        "project": _("In this project, for everyone"),
        "user": _("In all my projects"),
    }
    files = {
        scope: short_path(settings_file(ctx.settings, scope), ctx.project) for scope in scopes[1:]
    }
    choices = tuple(Choice(scope, labels[scope], files.get(scope, "")) for scope in scopes)
    return await _choose(ctx, _("Where should it hold?"), choices) if ctx.interactive else "session"


async def _choose(ctx: Context, text: str, choices: tuple[Choice, ...]) -> str:
    answer = await ctx.ask(Question(text, choices, _("Permissions")))
    return next((c.id for c in choices if answer and c.id in answer.choices), "")
