"""The codes that make a terminal get its user's attention."""

import os

from deepcode_sdk.text import printable

_WITH_BANNERS = ("iterm.app", "wezterm", "ghostty", "xterm-kitty")


def alert(text: str, channel: str) -> str:
    """The bell, and the banner of OSC 9 where the terminal has one."""
    known = any(os.environ.get(n, "").lower() in _WITH_BANNERS for n in ("TERM_PROGRAM", "TERM"))
    # It starts with a word: after a number, the same code means something else.
    banner = f"\x1b]9;DeepCode: {printable(text)}\x1b\\"
    if channel in ("iterm2", "kitty", "ghostty"):
        return banner
    wanted = channel == "iterm2_with_bell" or (known and channel != "terminal_bell")
    return banner * wanted + "\a"
