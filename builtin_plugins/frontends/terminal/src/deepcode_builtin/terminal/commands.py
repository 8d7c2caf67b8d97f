"""The slash commands whose subject is the terminal itself."""

import os
import re
from contextvars import ContextVar
from typing import TYPE_CHECKING

from deepcode_sdk import Context, DeepCodeError, Display, SlashCommand
from deepcode_sdk.i18n import translator

if TYPE_CHECKING:
    from deepcode_builtin.terminal.terminal import Terminal

_ = translator(__file__)

TERMINAL: "ContextVar[Terminal]" = ContextVar("terminal")
_SEND_NEWLINE = {
    "tmux": (
        "~/.tmux.conf",
        "set -s extended-keys on\nbind-key -n S-Enter send-keys C-j\nset -s escape-time 10",
    ),
    "vscode": (
        "keybindings.json (Preferences: Open Keyboard Shortcuts (JSON))",
        '{"key": "shift+enter", "command": "workbench.action.terminal.sendSequence",\n'
        ' "args": {"text": "\\n"}, "when": "terminalFocus"}',
    ),
    "iterm": ("Settings > Profiles > Keys > Key Mappings", "Shift+Enter: Send Hex Code 0x0a"),
    "ghostty": ("~/.config/ghostty/config", "keybind = shift+enter=text:\\n"),
    "kitty": ("~/.config/kitty/kitty.conf", "map shift+enter send_text all \\n"),
    "wezterm": (
        "~/.wezterm.lua (config.keys)",
        '{ key = "Enter", mods = "SHIFT", action = wezterm.action.SendString "\\n" },',
    ),
    "alacritty": (
        "~/.config/alacritty/alacritty.toml",
        '[[keyboard.bindings]]\nkey = "Enter"\nmods = "Shift"\nchars = "\\n"',
    ),
    "wt_session": (
        "settings.json (actions)",
        '{"command": {"action": "sendInput", "input": "\\n"}, "keys": "shift+enter"}',
    ),
}
_CODE_BLOCK = re.compile(r"^( *)(`{3,}|~{3,})[^\n]*\n(.*?)\n *\2", re.DOTALL | re.MULTILINE)


def declare() -> list[SlashCommand]:
    return [
        SlashCommand("copy", _("Copy the last reply"), _copy, "[code]", immediate=True, rank=30),
        SlashCommand("vim", _("Turn Vim's keys on or off"), _vim, immediate=True, rank=70),
        SlashCommand("terminal-setup", _("Make Shift+Enter start a new line"), _setup, rank=80),
        SlashCommand("exit", _("Leave DeepCode"), _exit, "", ("quit",), immediate=True, rank=40),
    ]


async def _copy(ctx: Context, arguments: str) -> str:
    from textwrap import dedent

    from deepcode_builtin.terminal.desktop import copy

    if arguments not in ("", "code"):
        raise DeepCodeError(
            _("Use /copy for the last reply, or /copy code for its last code block.")
        )
    texts = [m.text.strip() for m in ctx.log.messages if m.role == "assistant" and m.text.strip()]
    if arguments:
        texts = [dedent(block[3]) for text in texts for block in _CODE_BLOCK.finditer(text)]
    if not texts:
        raise DeepCodeError(_("There is nothing to copy yet."))
    await copy(texts[-1])
    return _("Sent {n:,} characters to the clipboard.").format(n=len(texts[-1]))


async def _vim(ctx: Context, arguments: str) -> str:
    from deepcode_sdk.settings_files import change_setting, settings_file

    on = not ctx.settings["tui.vim"]
    ctx.configure("tui.vim", on)
    change_setting(settings_file(ctx.settings), "tui.vim", lambda _old: on)
    return _("Vim's keys are on.") if on else _("Vim's keys are off.")


async def _setup(ctx: Context, arguments: str) -> Display:
    marks = ("TMUX", "WT_SESSION", "KITTY_WINDOW_ID", "ALACRITTY_WINDOW_ID")
    values = [os.environ.get(name, "") for name in ("TERM", "TERM_PROGRAM", "LC_TERMINAL")]
    here = " ".join([*values, *(name for name in marks if name in os.environ)]).lower()
    parts = [_("Ctrl+J, or a backslash before Enter, starts a new line in every terminal.")]
    for name, (place, lines) in _SEND_NEWLINE.items():
        if name in here:
            advice = _("For Shift+Enter, add this to {place}:").format(place=f"`{place}`")
            parts += [advice, f"```\n{lines}\n```"]
    if len(parts) == 1:
        parts.append(_("For Shift+Enter, have your terminal send a line feed (hex 0a) for it."))
    return Display("markdown", "\n\n".join(parts))


async def _exit(ctx: Context, arguments: str) -> None:
    TERMINAL.get().quit()
