"""The built-in permission modes, `/mode`, and the reminder that tells the model of a change."""

from deepcode_sdk import (
    Choice,
    Context,
    DeepCodeError,
    Mode,
    Question,
    Section,
    SlashCommand,
    hookimpl,
)
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import MODE, current_mode
from deepcode_sdk.protocol import Configure, Event

_ = translator(__file__)
_EDITS = ("write-in-cwd", "delete-in-cwd")
_CHANGES = (*_EDITS, "write-out-cwd", "delete-out-cwd", "mutate-git-log", "unknown")
_PLAN = (
    "Plan mode is on: change nothing. Edits, and commands not known to be read-only, are denied."
    " Read and search, then give the user a plan."
)
_DONT_ASK = "dontAsk mode is on: a call that no rule allows is denied, and nobody is asked."


@hookimpl(tryfirst=True)
def deepcode_modes() -> list[Mode]:
    return [
        Mode("default", _("Ask before any change."), aliases=("ask", "manual")),
        Mode("acceptEdits", _("Edit the project's files without asking."), allow=_EDITS),
        Mode("plan", _("Look, and change nothing."), deny=_CHANGES, reminder=_PLAN),
        Mode("dontAsk", _("Deny whatever is not allowed."), "deny", reminder=_DONT_ASK),
        Mode("bypassPermissions", _("Allow whatever is not denied."), "allow"),
    ]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    about = _("Change the permission mode.")
    return [SlashCommand("mode", about, _choose, _("[MODE]"), immediate=True, rank=15)]


@hookimpl
def deepcode_session_start(ctx: Context) -> None:
    _note(ctx)


@hookimpl
def deepcode_event(ctx: Context, event: Event) -> None:
    if isinstance(event, Configure) and event.key == MODE:
        if ctx.registry.find(Mode, event.value):
            _note(ctx)
        else:  # with no mode, every call would be denied
            ctx.notify(_("There is no mode {name}.").format(name=event.value), "error")
            ctx.configure(MODE, ctx.log.recall("modes")[0])


@hookimpl
def deepcode_prompt_sections(ctx: Context) -> list[Section]:
    return [Section("permission mode", current_mode(ctx).reminder, "session", order=90)]


def _note(ctx: Context) -> None:
    """Keep the modes that the session has been in, the latest first."""
    name = current_mode(ctx).name
    ctx.log.remember("modes", list(dict.fromkeys([name, *ctx.log.recall("modes", [])])))


async def _choose(ctx: Context, arguments: str) -> str:
    modes, name = ctx.registry.all(Mode), arguments.strip()
    if not name:
        choices = tuple(Choice(mode.name, mode.name, mode.description) for mode in modes.values())
        text = _("The mode is {name}.").format(name=current_mode(ctx).name)
        if not (answer := await ctx.ask(Question(text, choices, _("Permission mode")))):
            return text
        name = answer.choices[0] if answer.choices else answer.text
    name = next((known for known in modes if known.lower() == name.lower()), name)
    if (mode := ctx.registry.find(Mode, name)) is None:
        problem = _("There is no mode {name}.").format(name=name)
        raise DeepCodeError(f"{problem} ({', '.join(modes)})")
    ctx.configure(MODE, mode.name)
    return f"{_('The mode is {name}.').format(name=mode.name)} {mode.description}"
