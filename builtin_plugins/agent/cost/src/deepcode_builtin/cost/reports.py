"""What `/cost`, `/usage` and `deepcode status` show."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from deepcode_builtin.cost import cache, meter_of, money
from deepcode_builtin.cost.ledger import KEPT_DAYS, Ledger
from deepcode_sdk import Context, DeepCodeError, Display, Settings
from deepcode_sdk.cost import Spend
from deepcode_sdk.credentials import Account, Balance
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Shown
from deepcode_sdk.text import short_path

_ = translator(__file__)
DEFAULT_DAYS = 7
MAX_PROJECTS_SHOWN = 20


async def cost(ctx: Context, arguments: str) -> Display:
    books = meter_of(ctx)
    names = {
        "main": _("Conversation"),
        "children": _("Sub-agents"),
        "side": _("Side requests"),
        "estimated": _("Ended early (estimated)"),
    }
    parts = {f"{names[who]} · {model}": spend for (who, model), spend in books.parts.items()}
    if len(parts) != 1:
        parts[_("Total")] = books.session()
    lines = [_("Today, in all sessions: {amount}").format(amount=books.format(books.today()))]
    lines += [*(cap.describe() for cap in books.caps), *cache.drops(ctx)]
    title = _("This session: {amount}").format(amount=books.format(books.session()))
    return Display("table", "\n".join(lines), title, _rows(ctx.settings, "", parts))


async def usage(ctx: Context, arguments: str) -> None:
    days = arguments.strip() or str(DEFAULT_DAYS)
    if not (days.isdecimal() and len(days) < 9 and 1 <= int(days) <= KEPT_DAYS):
        text = _("Give a number of days from 1 to {most}, as in /usage 30.")
        raise DeepCodeError(text.format(most=KEPT_DAYS))
    for display in (await survey(ctx, int(days))).displays(ctx.settings):
        ctx.emit(Shown(display))


class Survey(NamedTuple):
    """The account and the last `days` days. Without a `balance`, `problem` says why."""

    balance: Balance | None
    problem: str
    days: int
    by_day: Mapping[str, Spend]
    by_project: Mapping[str, Spend]
    by_model: Mapping[str, Spend]

    def displays(self, settings: Settings) -> list[Display]:
        title = _("Balance: {amount}").format(amount=self._balance())
        if not self.by_day:
            text = _("Nothing was spent in the last {days} days.").format(days=self.days)
            return [Display("text", f"{title}\n{text}")]
        ranked = list(self.by_project.items())
        projects = {short_path(name): spend for name, spend in ranked[:MAX_PROJECTS_SHOWN]}
        if rest := ranked[MAX_PROJECTS_SHOWN:]:
            projects[_("{n} more").format(n=len(rest))] = money.total(spend for _n, spend in rest)
        days = {**self.by_day, _("Total"): money.total(self.by_day.values())}
        text = _("DeepCode's requests from this machine in the last {days} days:")
        tables = (_("Day"), days), (_("Project"), projects), (_("Model"), self.by_model)
        return [
            Display("text", f"{title}\n{text.format(days=self.days)}"),
            *(Display("table", rows=_rows(settings, *table)) for table in tables),
        ]

    def data(self) -> dict[str, Any]:
        def plain(spend: Spend) -> dict[str, Any]:
            return {**spend._asdict(), "hit_rate": spend.hit_rate}

        groups = {"days": self.by_day, "projects": self.by_project, "models": self.by_model}
        return {
            "version": 1,
            "balance": self.balance and self.balance._asdict(),
            "balance_problem": self.problem or None,
            "total": plain(money.total(self.by_day.values())),
            **{key: {n: plain(s) for n, s in parts.items()} for key, parts in groups.items()},
        }

    def _balance(self) -> str:
        if self.balance is None:
            return f"{_('unknown')} ({self.problem})"
        left = ", ".join(f"{amount:,.2f} {name}" for name, amount in self.balance.amounts.items())
        return left if self.balance.available else _("{left}, which is used up").format(left=left)


async def survey(ctx: Context, days: int) -> Survey:
    try:
        balance = await ctx.get(Account).balance()
        problem = "" if balance else _("This service tells no balance.")
    except DeepCodeError as error:
        balance, problem = None, str(error)
    ledger = Ledger(ctx.home)
    try:
        recent = ledger.recent(days)
    except OSError as error:
        text = _("The spend ledger in {folder} cannot be read: {why}")
        raise DeepCodeError(text.format(folder=ledger.folder, why=error.strerror)) from None

    def by(field: str) -> dict[str, Spend]:
        groups: dict[str, list[Spend]] = {}
        for entry in (entry for entries in recent.values() for entry in entries):
            groups.setdefault(getattr(entry, field), []).append(entry.spend)
        totals = ((name, money.total(parts)) for name, parts in groups.items())
        return dict(sorted(totals, key=lambda item: (-item[1].usd, -item[1].cny)))

    by_day = {str(day): money.total(e.spend for e in entries) for day, entries in recent.items()}
    return Survey(balance, problem, days, by_day, by("project"), by("model"))


def _rows(
    settings: Settings, heading: str, parts: Mapping[str, Spend]
) -> tuple[tuple[str, ...], ...]:
    rows = [(heading, _("Requests"), _("Input"), _("Cache hits"), _("Output"), _("Cost"))]
    for name, spend in parts.items():
        rate = "-" if spend.hit_rate is None else f"{spend.hit_rate:.1%}"
        tokens = f"{spend.hit + spend.miss:,}", rate, f"{spend.output:,}"
        rows.append((name, f"{spend.requests:,}", *tokens, money.price(settings, spend)))
    return tuple(rows)
