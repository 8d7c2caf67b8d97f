"""Shows what a folder would run, and takes the user's answer."""

from collections.abc import Sequence

from deepcode_sdk import Choice, Context, DeepCodeError, Display, Mode, Question
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import MODE
from deepcode_sdk.trust import Item, allow_code, inventory, record, refresh, unaccepted

_ = translator(__file__)
_MAX_NAMED = 8


async def at_start(ctx: Context, items: Sequence[Item]) -> None:
    if not (new := unaccepted(ctx.settings, items)):
        return ctx.reload(trusted=True)
    if not ctx.interactive:
        names = list(dict.fromkeys(f"{item.what} ({item.source})" for item in items))
        skipped = ", ".join(names[:_MAX_NAMED]) + (", …" if names[_MAX_NAMED:] else "")
        text = _(
            "This folder is not trusted, so these were skipped: {skipped}."
            " To use them, pass --trust or run: deepcode trust"
        )
        return ctx.notify(printable(text.format(skipped=skipped)), "warning")
    plan = Choice("plan", _("Open it in plan mode"), _("Read-only, and none of this is used."))
    choice = await _ask(ctx, items, new, plan, Choice("cancel", _("Cancel")))
    if choice == "trust":
        record(ctx.settings, items)
        allow_code(ctx.settings)
        refresh(ctx)
    elif choice != "plan":
        raise DeepCodeError(_("The folder was not trusted."))
    elif ctx.registry.find(Mode, "plan"):
        ctx.configure(MODE, "plan")


async def review(ctx: Context, arguments: str) -> Display | str | None:
    if not (items := inventory(ctx.app, ctx.settings.reread(False))):
        return _("This folder has nothing that needs trust.")
    if not (new := unaccepted(ctx.settings, items)):
        refresh(ctx)
        return _table(items, _("This folder is trusted. To undo that: deepcode trust --revoke"))
    if await _ask(ctx, items, new, Choice("cancel", _("Cancel"))) != "trust":
        return _("The folder was not trusted.")
    record(ctx.settings, items)
    allow_code(ctx.settings)
    refresh(ctx)
    return _("Trusted. What starts with a session, such as a server, starts with the next one.")


def printable(text: str) -> str:
    """A project must not be able to hide a line from the user with control codes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def rows(items: Sequence[Item]) -> list[tuple[str, ...]]:
    return [tuple(map(printable, (item.source, item.what, item.detail))) for item in items]


def _table(items: Sequence[Item], title: str = "") -> Display:
    return Display("table", title=title, rows=((_("File"), _("What"), _("Value")), *rows(items)))


async def _ask(ctx: Context, items: Sequence[Item], new: Sequence[Item], *others: Choice) -> str:
    if len(new) < len(items):
        text = _("These are new or have changed in {path} since you trusted it.")
    else:
        text = _("{path} has settings and programs of its own. They would run with your rights.")
    choices = (Choice("trust", _("Trust this folder")), *others)
    question = Question(
        text.format(path=ctx.project), choices, _("Trust this folder?"), _table(new)
    )
    answer = await ctx.ask(question)
    return answer.choices[0] if answer and answer.choices else "cancel"
