"""Counts what is spent, and enforces spending caps."""

from typing import TYPE_CHECKING, cast

from deepcode_sdk import (
    Context,
    Epoch,
    Option,
    Service,
    Setting,
    SlashCommand,
    Subcommand,
    hookimpl,
    lazy,
)
from deepcode_sdk.cost import Cost
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Delta, Event, Rebased, Requested, TurnEnded, TurnStarted

if TYPE_CHECKING:
    from deepcode_builtin.cost.meter import Meter

_ = translator(__file__)


class Books:
    """The key of a session's `Meter`, which goes on counting if another plugin provides `Cost`."""


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Books, lazy("deepcode_builtin.cost.meter:Meter")), Service(Cost, meter_of)]


@hookimpl
def deepcode_settings() -> list[Setting]:
    shown = "The currency that amounts are shown in. auto is CNY in Chinese, and otherwise USD."
    return [
        Setting("currency", str, "auto", shown, choices=("auto", "USD", "CNY")),
        Setting("budget.sessionUsd", float, None, "The most that a session may spend, in USD."),
        Setting("budget.sessionCny", float, None, "The most that a session may spend, in CNY."),
        Setting("budget.dayUsd", float, None, "The most to spend in a day, in USD."),
        Setting("budget.dayCny", float, None, "The most to spend in a day, in CNY."),
    ]


@hookimpl
def deepcode_cli() -> list[Option | Subcommand]:
    status = lazy("deepcode_builtin.cost.status:load")
    return [
        Option(("--max-budget-usd",), "Stop once this run has spent so much.", "amount", "", "USD"),
        Subcommand("status", "Show the balance, and spend by day and project.", status),
    ]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    cost, usage = (lazy(f"deepcode_builtin.cost.reports:{name}") for name in ("cost", "usage"))
    about = _("Show the balance, and spend by day and project.")
    return [
        SlashCommand("cost", _("Show what this session has cost."), cost, immediate=True, rank=20),
        SlashCommand("usage", about, usage, _("[DAYS]"), immediate=True),
    ]


@hookimpl
async def deepcode_before_request(ctx: Context, epoch: Epoch, purpose: str) -> None:
    await meter_of(ctx).admit(epoch, purpose)


@hookimpl
def deepcode_event(ctx: Context, event: Event) -> None:
    if isinstance(event, (Delta, Requested, Rebased, TurnStarted, TurnEnded)):
        meter_of(ctx).hear(event)


def meter_of(ctx: Context) -> "Meter":
    return cast("Meter", ctx.get(Books))
