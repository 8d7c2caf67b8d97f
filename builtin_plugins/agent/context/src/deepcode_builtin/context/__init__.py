"""Measures the context window, keeps standing text to its budget, and asks side questions."""

from deepcode_sdk import (
    Context,
    ModelError,
    Needs,
    Section,
    Service,
    Setting,
    SlashCommand,
    hookimpl,
    lazy,
)
from deepcode_sdk.context_window import ContextWindow
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import Models

_ = translator(__file__)


@hookimpl
def deepcode_services() -> list[Service | Needs]:
    return [Service(ContextWindow, lazy("deepcode_builtin.context.meter:Meter")), Needs(Models)]


@hookimpl
def deepcode_settings() -> list[Setting]:
    about = "Tokens for skills, rules and memory together; at most a quarter of the window."
    return [Setting("instructionBudgetTokens", int, 50_000, about)]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    show = lazy("deepcode_builtin.context.picture:show")
    btw, recap = (lazy(f"deepcode_builtin.context.asides:{name}") for name in ("btw", "recap"))
    aside = _("Ask a side question, which stays out of the conversation.")
    return [
        SlashCommand("context", _("Show what fills the context."), show, immediate=True, rank=20),
        SlashCommand("btw", aside, btw, _("QUESTION"), immediate=True, rank=30),
        SlashCommand("recap", _("Say where the work stands."), recap, immediate=True, rank=35),
    ]


@hookimpl
def deepcode_sections_collected(
    ctx: Context, sections: tuple[Section, ...]
) -> tuple[Section, ...] | None:
    if not any(section.budget for section in sections):
        return None
    from deepcode_builtin.context.budget import trimmed

    return trimmed(ctx, sections)


@hookimpl(tryfirst=True)
def deepcode_request_failed(ctx: Context, error: ModelError, purpose: str) -> None:
    """Learn from an overflow, before another plugin makes room."""
    if error.kind == "overflow" and purpose in ("step", "compact"):  # others may use another model
        from deepcode_builtin.context.meter import Meter

        if isinstance(meter := ctx.get(ContextWindow), Meter):
            meter.learn(str(error), of_history=purpose == "step")
