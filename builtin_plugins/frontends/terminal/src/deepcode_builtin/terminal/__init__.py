"""The interactive terminal: it sends commands and renders events."""

import os

from deepcode_sdk import Frontend, Setting, Settings, SlashCommand, hookimpl, lazy


@hookimpl
def deepcode_frontends() -> list[Frontend]:
    return [Frontend("terminal", _bid, lazy("deepcode_builtin.terminal.run:run"))]


@hookimpl
def deepcode_settings() -> list[Setting]:
    themes = ("auto", "dark", "light")
    views = ("compact", "expanded", "default", "focus", "verbose")
    view = "expanded, or verbose, shows reasoning and tool output in full; the others fold them."
    return [
        Setting("tui.theme", str, "auto", "The terminal's background.", choices=themes),
        Setting("tui.vim", bool, False, "Edit the draft with Vim's keys."),
        Setting("tui.spinnerVerbs", bool, True, "Say beside the spinner what the agent is doing."),
        Setting("tui.spinnerTipsEnabled", bool, True, "Show a tip during a long turn."),
        Setting("viewMode", str, "compact", view, choices=views, claude=True),
    ]


@hookimpl
def deepcode_commands(settings: Settings) -> list[SlashCommand]:
    if "terminal" not in settings.options:
        return []
    from deepcode_builtin.terminal.commands import declare

    return declare()


def _bid(settings: Settings) -> int:
    return 50 if os.isatty(0) and os.isatty(1) and "print" not in settings.options else 0
