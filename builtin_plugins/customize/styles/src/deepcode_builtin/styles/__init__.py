"""Adds the chosen output style to the system prompt."""

from deepcode_sdk import Context, Option, Section, Setting, SlashCommand, hookimpl, lazy
from deepcode_sdk.doctor import Check
from deepcode_sdk.i18n import translator
from deepcode_sdk.trust import ProjectFiles

_ = translator(__file__)
KEY = "outputStyle"


@hookimpl
def deepcode_settings() -> list[Setting]:
    about = "How the model answers: default, concise, explanatory, learning, proactive or your own."
    return [Setting(KEY, str, "default", about, claude=True, sticky=True)]


@hookimpl
def deepcode_cli() -> list[Option]:
    return [Option(("--output-style",), "How the model answers.", setting=KEY, metavar="NAME")]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    run = lazy("deepcode_builtin.styles.choosing:command")
    return [SlashCommand("output-style", _("Choose how the model answers."), run, _("[NAME]"))]


@hookimpl
def deepcode_contributions() -> list[Check | ProjectFiles]:
    items = lazy("deepcode_sdk.components:trust_items")
    return [
        Check("output-styles", _("Output styles"), lazy("deepcode_builtin.styles.choosing:check")),
        ProjectFiles("output-styles", lambda settings: items(settings, "output-styles")),
    ]


@hookimpl(tryfirst=True)
def deepcode_sections_collected(
    ctx: Context, sections: tuple[Section, ...]
) -> tuple[Section, ...] | None:
    if ctx.parent:
        return None
    from deepcode_builtin.styles.applying import styled

    return styled(ctx, sections)
