"""Puts the live area together: what is under way, the question or the draft, and the status."""

from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import TYPE_CHECKING

from prompt_toolkit.enums import EditingMode
from prompt_toolkit.key_binding.vi_state import InputMode
from wcwidth import width

from deepcode_builtin.terminal.ink import MARGIN, ink, pad, paint, wrap
from deepcode_builtin.terminal.screen import Frame, size
from deepcode_builtin.terminal.status import FACE_SECONDS
from deepcode_sdk.i18n import translator

if TYPE_CHECKING:
    from deepcode_builtin.terminal.terminal import Terminal

_ = translator(__file__)

QUEUED_ROWS, KEY_COLUMN = 3, 39


def compose(terminal: "Terminal") -> Frame:
    columns, lines = size()
    questions, above = terminal.questions, [""]
    if dialog := questions.dialog:
        pause = questions.pause_left
        frame = dialog.frame(columns, lines - 2, focused=not pause)
        frame = frame.between(["", paint("brand", "─" * columns)], [])
        if not pause:
            return frame
        terminal.redraw(pause)
        above = frame.rows
    elif terminal.session.busy or terminal.transcript.calls:
        terminal.redraw(FACE_SECONDS)
        activity = terminal.activity.rows(terminal.ctx, columns)
        above = [*terminal.transcript.live(columns), "", *activity]
    if terminal.shows_todos and not dialog:
        above += _todos(terminal, columns, lines // 2)
    rule = paint("faint", "─" * columns)
    above += [*_queued(terminal.queued), rule]
    return terminal.composer.frame(columns, lines).between(
        above, [rule, *_footer(terminal, columns)]
    )


def _queued(texts: tuple[str, ...]) -> list[str]:
    rows = [paint("grey", "↳ ") + ink("", text[:500]) for text in texts[-QUEUED_ROWS:]]
    note = _("{n} queued ∙ Up edits the last").format(n=len(texts))
    return [*rows, MARGIN + paint("grey", note)] if rows else []


def _todos(terminal: "Terminal", columns: int, height: int) -> list[str]:
    from deepcode_builtin.terminal.displays import draw

    todos = terminal.activity.todos
    rows = list(islice(draw(todos, columns, titled=False), height)) if todos else []
    return rows or [MARGIN + paint("grey", _("There is no todo list."))]


def _footer(terminal: "Terminal", columns: int) -> list[str]:
    composer = terminal.composer
    if composer.menu.items:
        return composer.menu.rows(columns)
    if composer.shows_keys:
        return _keys(terminal.shortcuts.listed, columns)
    if hint := terminal.hint or (composer.draft.on_paste() and _("Tab opens the paste")):
        return [MARGIN + ink("accent", hint)]
    return terminal.status.rows(columns, paint("bold accent", _vim_mode(terminal)))


def _keys(listed: list[tuple[str, str]], columns: int) -> list[str]:
    across = max((columns - len(MARGIN)) // KEY_COLUMN, 1)
    down, room = -(-len(listed) // across), (columns - len(MARGIN)) // across
    parts = [listed[start : start + down] for start in range(0, len(listed), down)]
    rows = zip_longest(*(_key_column(part, room) for part in parts), fillvalue=" " * room)
    return [(MARGIN + "".join(cells)).rstrip() for cells in rows]


def _key_column(listed: list[tuple[str, str]], room: int) -> Iterator[str]:
    widest = max(width(key) for key, _about in listed)
    for key, about in listed:
        lead = pad(ink("accent", key), widest + 1)
        yield from (pad(row, room) for row in wrap(ink("grey", about), room - 1, lead))


def _vim_mode(terminal: "Terminal") -> str:
    if terminal.app.editing_mode != EditingMode.VI:
        return ""
    if terminal.composer.draft.buffer.selection_state:
        return "VISUAL"
    names = {InputMode.NAVIGATION: "NORMAL", InputMode.REPLACE: "REPLACE"}
    return names.get(terminal.app.vi_state.input_mode, "INSERT")
