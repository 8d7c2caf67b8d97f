"""What an editor shows around the conversation: selectors, commands and usage."""

from contextlib import suppress

from acp import RequestError
from deepcode_builtin.acp.client import Json
from deepcode_sdk import Context, DeepCodeError, Display, Mode, Provider, Session, SlashCommand
from deepcode_sdk.context_window import ContextWindow
from deepcode_sdk.cost import Cost
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import EFFORTS, Models
from deepcode_sdk.permissions import MODE, current_mode
from deepcode_sdk.protocol import Configure

_ = translator(__file__)
SETTINGS = {"mode": MODE, "model": "model", "effort": "effortLevel"}


def state(ctx: Context) -> Json:
    """Older clients know only `modes`."""
    modes = [
        {"id": mode.name, "name": mode.name, "description": mode.description}
        for mode in ctx.registry.all(Mode).values()
    ]
    now = {"currentModeId": current_mode(ctx).name, "availableModes": modes}
    return {"modes": now, "configOptions": options(ctx)}


def options(ctx: Context) -> list[Json]:
    modes = [
        {"value": mode.name, "name": mode.name, "description": mode.description}
        for mode in ctx.registry.all(Mode).values()
    ]
    found = [_select("mode", _("Mode"), "mode", current_mode(ctx).name, modes)]
    with suppress(DeepCodeError):  # an unknown model is the turn's to report
        now = ctx.get(Models).choose()
        served = [(p.name, m) for p in ctx.registry.all(Provider).values() for m in p.models]
        pairs = [*served, (now.provider, now.model)]
        names = {f"{provider}:{model.id}": model.id for provider, model in pairs}
        models = [{"value": value, "name": name} for value, name in names.items()]
        levels = {"off": _("No thinking"), "low": _("Low"), "high": _("High"), "max": _("Max")}
        efforts = [{"value": value, "name": name} for value, name in levels.items()]
        effort = next(level for level in levels if EFFORTS[level] == now.effort)
        found += [
            _select("model", _("Model"), "model", f"{now.provider}:{now.model.id}", models),
            _select("effort", _("Effort"), "thought_level", effort, efforts),
        ]
    return found


def choose(session: Session, name: str, value: str) -> None:
    offered = {o["id"]: [item["value"] for item in o["options"]] for o in options(session.ctx)}
    if name not in offered:
        raise RequestError(-32602, f"There is no option {name!r}. Use: {', '.join(offered)}.")
    if value not in offered[name]:
        raise RequestError(
            -32602, f"There is no {name} {value!r}. Use: {', '.join(offered[name])}."
        )
    session.send(Configure(SETTINGS[name], value))


def updates(ctx: Context) -> list[Json]:
    """All of it as it is now. The conversation sends what has changed."""
    commands = [
        {
            "name": c.name,
            "description": c.description,
            "input": {"hint": c.hint} if c.hint else None,
        }
        for c in _commands(ctx)
    ]
    found: list[Json] = [
        {"sessionUpdate": "available_commands_update", "availableCommands": commands}
    ]
    with suppress(DeepCodeError):
        found.append({"sessionUpdate": "config_option_update", "configOptions": options(ctx)})
        mode = current_mode(ctx).name
        found.append({"sessionUpdate": "current_mode_update", "currentModeId": mode})
        fill, cost = ctx.get(ContextWindow).fill(), ctx.find(Cost)
        found.append({"sessionUpdate": "usage_update", "used": fill.used, "size": fill.window})
        if cost and not (spent := cost.session()).no_usd:
            found[-1]["cost"] = {"amount": spent.usd, "currency": "USD"}
    return found


def help_command() -> SlashCommand:
    """The terminal's /help is about its own keys, and is offered only there."""

    async def run(ctx: Context, arguments: str) -> Display:
        rows = [(f"/{c.name} {c.hint}".strip(), c.description) for c in _commands(ctx)]
        return Display("table", rows=((_("Command"), ""), *rows))

    return SlashCommand("help", _("List the commands."), run, immediate=True)


def _commands(ctx: Context) -> list[SlashCommand]:
    return sorted(ctx.registry.all(SlashCommand).values(), key=lambda c: (c.rank, c.name))


def _select(name: str, label: str, category: str, current: str, values: list[Json]) -> Json:
    about = {"id": name, "name": label, "category": category}
    return {**about, "type": "select", "currentValue": current, "options": values}
