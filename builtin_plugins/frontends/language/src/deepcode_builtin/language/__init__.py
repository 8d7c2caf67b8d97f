"""Chooses the language of the interface and of the answers."""

from deepcode_sdk import Context, Section, Setting, hookimpl, i18n
from deepcode_sdk.protocol import Configure, Event, TurnStarted


@hookimpl
def deepcode_settings() -> list[Setting]:
    about = "The language of the answers and, if it is English or Chinese, of the interface."
    return [Setting("language", str, "", about, claude=True)]


@hookimpl(tryfirst=True)
def deepcode_session_start(ctx: Context) -> None:
    i18n.follow(ctx.settings)


@hookimpl
def deepcode_event(ctx: Context, event: Event) -> None:
    if isinstance(event, Configure | TurnStarted):
        i18n.follow(ctx.settings)


@hookimpl
def deepcode_prompt_sections(ctx: Context) -> list[Section]:
    name = ctx.settings["language"]
    return [Section("language", f"Answer in this language: {name}", "session", 40)] if name else []
