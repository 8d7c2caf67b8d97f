"""`deepcode permissions explain`."""

import asyncio
import json

import click

from deepcode_builtin.policy.judge import RulePolicy
from deepcode_builtin.policy.rulebook import rulebook
from deepcode_sdk import App, Call, Context, DeepCodeError, Effect, Tool, i18n
from deepcode_sdk.sandbox import Sandbox
from deepcode_sdk.trust import with_stored_trust

_ = i18n.translator(__file__)


def load() -> click.Command:
    return _permissions


@click.group("permissions", help="Look into the permission rules.")
def _permissions() -> None:
    pass


@_permissions.command("explain", context_settings={"ignore_unknown_options": True})
@click.argument("call")
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.pass_obj
def _explain(app: App, call: str, flags: tuple[str, ...], as_json: bool) -> None:
    """Say what would become of CALL, as in 'Bash(git push)' or 'Read(.env)', and why.

    FLAGS are those of the main command, such as --mode plan. Nothing is run.
    """
    settings = app.parse(flags)
    settings = (
        settings.reread(True) if settings.options.get("trust") else with_stored_trust(app, settings)
    )
    i18n.follow(settings)
    asyncio.run(_report(app.session(settings).ctx, call, as_json))


async def _report(ctx: Context, text: str, as_json: bool) -> None:
    book, call = rulebook(ctx), _call(ctx, text)
    for problem in book.written.problems:
        click.echo(problem, err=True)
    try:
        verdict, is_open = await RulePolicy(ctx).by_rules(call)
    finally:
        # The session is never entered, so that no hook runs; but the sandbox may have been tried.
        if close := getattr(ctx.find(Sandbox), "aclose", None):
            await close()
    mode = book.mode
    decision: str = verdict.decision
    if decision == "ask" and (mode.otherwise == "deny" or (is_open and mode.otherwise == "review")):
        decision = mode.otherwise
    parts = {
        part.text: [*dict.fromkeys(map(book.label, part.acts)), *part.risks]
        for part in book.parts(call)
        if not part.shadow
    }
    if as_json:
        found = {"decision": decision, "reason": verdict.reason, "mode": mode.name, "parts": parts}
        click.echo(json.dumps({**found, "rules": verdict.rules}, ensure_ascii=False))
        return
    click.echo(f"{decision}: {verdict.reason}")
    click.echo(_("Mode: {mode}").format(mode=mode.name))
    for part, labels in parts.items():
        click.echo(f"  {part}: {', '.join(labels) or _('no effect')}")
    if verdict.rules:
        click.echo(_("To allow it: {rules}").format(rules=", ".join(verdict.rules)))
    if any(key.startswith("permissions.") for key, _layer in ctx.settings.withheld()):
        click.echo(_("The project's own permission settings wait for: deepcode trust"))


def _call(ctx: Context, text: str) -> Call:
    name, bracket, rest = text.strip().partition("(")
    if bracket and not rest.endswith(")"):
        raise DeepCodeError(_("Write the call as Tool or Tool(argument)."))
    tool, value = ctx.registry.find(Tool, name), rest[:-1]
    if name.startswith("mcp__"):
        return Call("explained", name, {}, effects=(Effect("mcp", name),))
    if tool is None:
        known = ", ".join(ctx.registry.all(Tool))
        raise DeepCodeError(
            _("There is no tool {name}. Choose from: {known}.").format(name=name, known=known)
        )
    if value.startswith("domain:"):
        value = f"https://{value.removeprefix('domain:')}/"
    key = {"Task": "subagent_type", "Grep": "path", "Glob": "path"}.get(tool.name, tool.subject)
    arguments = {key: value}
    effects = tool.effects(ctx, arguments) if tool.effects else [Effect("unknown")]
    return Call("explained", tool.name, arguments, effects=tuple(effects))
