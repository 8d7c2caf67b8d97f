"""Reads keys, and sets apart pastes, a lone Esc and the terminal's own replies."""

import re
import sys
from collections.abc import Callable

from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES
from prompt_toolkit.input.vt100 import Vt100Input
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys

ESC = Keys.ControlF24
"""Stands for Esc pressed alone. The real one also begins each Alt key, and so has to wait."""
ASK_BACKGROUND = "\x1b]11;?\x1b\\"
QUIET_SECONDS = 0.03
_BURST = 1_000
_START, _STOP = "\x1b[200~", "\x1b[201~"
_BACKGROUND = re.compile(r"\x1b\]11;rgba?:(\w\w)\w*/(\w\w)\w*/(\w\w)[\w/]*(?:\x07|\x1b\\)")
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*|\][^\x07\x1b]*\x1b?)?\Z")
_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_MODIFIED_ENTER = re.compile(r"\x1b\[(?:13;\d+u|27;\d+;13~)")
_MORE_AFTER_ENTER = re.compile(r"[\r\n][^\r]")
_COMMAND_KEY = re.compile(r"[\0-\x08\x0b-\x0c\x0e-\x1f\x7f]")


class Keyboard(Vt100Input):
    """`on_theme` hears whether the terminal says that it is `dark` or `light`."""

    def __init__(self, on_theme: Callable[[str], None]) -> None:
        super().__init__(sys.stdin)
        self._on_theme = on_theme
        self._held = ""
        self._bracketed = False
        self._burst: list[str] = []

    def read_keys(self) -> list[KeyPress]:
        data, self._held = self._held + self.stdin_reader.read(65_536), ""
        if self._bracketed and data == "\x03":  # Ctrl+C ends a paste whose end was lost
            data = _STOP
        if unfinished := _UNFINISHED.search(data):
            data, self._held = data[: unfinished.start()], unfinished[0]
        keys: list[KeyPress] = []
        while data:
            part, mark, data = data.partition(_STOP if self._bracketed else _START)
            if self._bracketed or self._burst or _is_burst(part):
                self._burst.append(part)
            else:
                keys += self._parse(part)
            if mark:
                keys += self._pasted() if self._bracketed else []
                self._bracketed = not self._bracketed
        return keys

    def flush_keys(self) -> list[KeyPress]:
        """The keys that waited to see whether more would come."""
        if self._bracketed:
            return []
        held, self._held = self._held, ""
        return self._pasted() + self._parse(held)

    def _pasted(self) -> list[KeyPress]:
        parts, self._burst = self._burst, []
        return [KeyPress(Keys.BracketedPaste, "".join(parts))] if parts else []

    def _parse(self, data: str) -> list[KeyPress]:
        if reply := _BACKGROUND.search(data):
            self._on_theme("light" if sum(int(c, 16) for c in reply.groups()) > 384 else "dark")
        data = _MODIFIED_ENTER.sub("\n", _BACKGROUND.sub("", data))
        data = _SEQUENCE.sub(lambda code: code[0] if code[0] in ANSI_SEQUENCES else "", data)
        self.vt100_parser.feed(data)
        keys = super().flush_keys()
        for index, key in enumerate(keys):
            following = keys[index + 1 : index + 2]
            if key.key == Keys.Escape and all(after.key == Keys.Escape for after in following):
                keys[index] = KeyPress(ESC, "")
        return keys


def _is_burst(data: str) -> bool:
    """A paste in a terminal that does not mark them: more than anyone types at one stroke."""
    return len(data) >= _BURST or bool(
        _MORE_AFTER_ENTER.search(data) and not _COMMAND_KEY.search(data)
    )
