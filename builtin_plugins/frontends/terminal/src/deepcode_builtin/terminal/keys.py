"""What the keys do."""

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from prompt_toolkit.enums import EditingMode
from prompt_toolkit.filters import (
    Condition,
    FilterOrBool,
    has_arg,
    has_selection,
    vi_navigation_mode,
)
from prompt_toolkit.key_binding import KeyBindings, KeyPress, KeyPressEvent
from prompt_toolkit.keys import Keys

from deepcode_builtin.terminal.dialog import LIST_ROWS, Dialog
from deepcode_builtin.terminal.keyboard import ESC
from deepcode_builtin.terminal.keymap import keymap
from deepcode_sdk import Choice, Question, SlashCommand
from deepcode_sdk.composer import Key, Trigger
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import MODE, current_mode, mode_before, next_mode
from deepcode_sdk.protocol import Cancel, Configure

if TYPE_CHECKING:
    from deepcode_builtin.terminal.terminal import Terminal

_ = translator(__file__)

TWICE_SECONDS = 1.5


class Action(NamedTuple):
    """Those whose names start with `app:` work in a question too."""

    keys: tuple[str, ...]
    run: Callable[[], object]
    description: str = ""
    when: Callable[[], bool] = lambda: True


class Shortcuts:
    """Holds the key `bindings`, which `load` makes anew for a session's plugins and settings."""

    def __init__(self, terminal: "Terminal") -> None:
        self._terminal = terminal
        self.bindings = KeyBindings()
        self.listed: list[tuple[str, str]] = []
        self._pressed = "", 0.0
        self._asking = Condition(lambda: terminal.asking)

    def load(self) -> None:
        terminal, actions = self._terminal, self._actions()
        self.bindings, spellings = KeyBindings(), dict[str, list[str]]()
        self._bind_editing()
        self._bind_question()
        defaults = {name: action.keys for name, action in actions.items()}
        for keys, (name, written) in keymap(terminal.ctx, defaults).items():
            command = f"/{name.removeprefix('command:')}"
            action = actions.setdefault(
                name, Action((), partial(terminal.submit, command), command)
            )
            when = Condition(action.when)
            self._bind(keys, action.run, when if name.startswith("app:") else when & ~self._asking)
            spellings.setdefault(name, []).append(written)
        triggers = terminal.ctx.registry.all(Trigger).values()
        self.listed = [("/", _("commands")), *((t.name, t.description) for t in triggers)]
        self.listed += [
            (spellings[name][0], action.description)
            for name, action in actions.items()
            if action.description and name in spellings
        ]

    def _actions(self) -> dict[str, Action]:
        terminal, composer = self._terminal, self._terminal.composer
        newline, editor = partial(composer.draft.insert, "\n"), ("ctrl+g", "ctrl+x ctrl+e")
        actions = {
            "chat:submit": Action(("enter",), composer.enter),
            "chat:newline": Action(("ctrl+j", "alt+enter"), newline, _("new line (or \\ enter)")),
            "chat:complete": Action(("tab",), composer.tab, _("complete, or open a paste")),
            "chat:cancel": Action(("esc",), self._escape, _("stop; twice: clear or rewind")),
            "chat:cycleMode": Action(("shift+tab",), self._cycle_mode, _("next mode")),
            "chat:toggleBypass": Action(
                ("ctrl+y",), lambda: terminal.start(self._toggle_bypass()), _("bypass approvals")
            ),
            "chat:externalEditor": Action(
                editor, lambda: terminal.start(composer.edit()), _("edit in $EDITOR")
            ),
            "chat:imagePaste": Action(("ctrl+v",), composer.paste_image, _("paste a picture")),
            "history:previous": Action(
                ("up", "ctrl+p"), partial(composer.vertical, -1), _("earlier or queued message")
            ),
            "history:next": Action(("down", "ctrl+n"), partial(composer.vertical, 1)),
            "history:search": Action(("ctrl+r",), composer.search, _("search history")),
            "app:toggleTranscript": Action(("ctrl+o",), terminal.expand, _("expanded view")),
            "app:toggleTodos": Action(("ctrl+t",), self._toggle_todos, _("todo list")),
            "app:redraw": Action(("ctrl+l",), terminal.screen.clear, _("clear the screen")),
            "app:suspend": Action(("ctrl+z",), terminal.app.suspend_to_background, _("suspend")),
            "app:interrupt": Action(("ctrl+c",), self._interrupt, _("stop or clear; twice: exit")),
            "app:exit": Action(("ctrl+d",), self._exit),
        }
        for key in terminal.ctx.registry.all(Key).values():
            run, when = partial(self._run, key), partial(key.when, terminal.ctx)
            actions.setdefault(key.name, Action(key.keys, run, key.description, when))
        return actions

    def _bind(self, keys: tuple[str, ...], run: Callable[[], object], when: FilterOrBool) -> None:
        def handle(event: KeyPressEvent) -> None:
            if not event.is_repeat:  # with another key between them, two presses are not "twice"
                self._pressed = "", 0.0
            run()

        self.bindings.add(*keys, filter=when)(handle)

    def _bind_editing(self) -> None:
        terminal, composer, add = self._terminal, self._terminal.composer, self.bindings.add
        plain = ~has_selection & Condition(lambda: terminal.app.vi_state.operator_func is None)

        @add("left", filter=plain)
        @add("right", filter=plain)
        def move(event: KeyPressEvent) -> None:
            field, left = terminal.field, event.key_sequence[0].key == "left"
            field.buffer.cursor_position += -field.unit_before() if left else field.unit_after()

        @add("backspace", filter=plain & ~vi_navigation_mode)
        def erase_back(event: KeyPressEvent) -> None:
            event.current_buffer.delete_before_cursor(terminal.field.unit_before())

        @add("delete", filter=plain)
        @add("x", filter=plain & vi_navigation_mode & ~has_arg)
        def erase(event: KeyPressEvent) -> None:
            text = event.current_buffer.delete(terminal.field.unit_after())
            event.app.clipboard.set_text(text)

        @add(Keys.BracketedPaste)
        def paste(event: KeyPressEvent) -> None:
            dialog = terminal.questions.dialog
            if terminal.asking and dialog and dialog.takes_text:
                dialog.field.insert(event.data.strip())
            else:
                composer.paste(event.data)

        typing = ~self._asking & ~vi_navigation_mode
        self._bind(("?",), self._toggle_help, typing & Condition(lambda: composer.empty))
        self._bind(("k",), partial(composer.vertical, -1), vi_navigation_mode & ~has_arg)
        self._bind(("j",), partial(composer.vertical, 1), vi_navigation_mode & ~has_arg)

    def _bind_question(self) -> None:
        questions, asking = self._terminal.questions, self._asking

        def when(test: Callable[[Dialog], object]) -> FilterOrBool:
            return asking & Condition(lambda: bool(questions.dialog and test(questions.dialog)))

        def on(key: str, act: Callable[[Dialog], object], test: FilterOrBool) -> None:
            self._bind((key,), lambda: questions.dialog and act(questions.dialog), test)

        @self.bindings.add(Keys.Any, filter=when(lambda dialog: not dialog.takes_text))
        def typed(event: KeyPressEvent) -> None:
            dialog, key = questions.dialog, event.data
            assert dialog
            if key in [str(number + 1) for number in range(len(dialog.choices))]:
                if dialog.pick(int(key)):
                    questions.confirm()
            elif key == " " and dialog.question.multiple:
                dialog.tick()
            elif key.isprintable():  # it is no answer, so the user is writing a message
                self._terminal.composer.draft.insert(key)

        steps = {"up": -1, "c-p": -1, "s-tab": -1, "down": 1, "c-n": 1, "tab": 1}
        for key, step in (steps | {"pageup": -LIST_ROWS, "pagedown": LIST_ROWS}).items():
            on(key, partial(Dialog.move, step=step), when(lambda dialog: dialog.question.choices))
        on("tab", Dialog.tick, when(lambda dialog: dialog.question.multiple))
        on("c-j", lambda dialog: dialog.field.insert("\n"), when(lambda d: not d.filters))
        self._bind(("enter",), questions.confirm, asking)
        self._bind((ESC,), questions.dismiss, asking)

    def _run(self, key: Key) -> None:
        self._terminal.start(key.run(self._terminal.ctx, self._terminal.composer.draft))

    def _escape(self) -> None:
        terminal, composer = self._terminal, self._terminal.composer
        app, busy = terminal.app, terminal.session.busy
        resting = vi_navigation_mode() and app.key_processor.arg is None
        if app.editing_mode == EditingMode.VI and not resting and not (busy and composer.empty):
            composer.menu.close()
            keys = [KeyPress(Keys.Escape), KeyPress(Keys.Ignore, "")]  # no Alt key starts so
            app.key_processor.feed_multiple(keys, first=True)
        elif composer.menu.items or composer.menu.searching or composer.shows_keys:
            composer.menu.close()
            composer.shows_keys = False
        elif busy:
            terminal.session.send(Cancel())
        elif not composer.empty:
            if self._twice("esc", _("Press Esc again to clear")):
                composer.clear()
        elif self._twice("esc") and "rewind" in terminal.ctx.registry.all(SlashCommand):
            terminal.submit("/rewind")

    def _interrupt(self) -> None:
        terminal = self._terminal
        if terminal.questions.dialog and not terminal.ready:
            terminal.quit(130)
        elif terminal.session.busy and not self._twice("stop"):
            terminal.session.send(Cancel())
        elif terminal.questions.dialog:
            terminal.questions.dismiss()
        elif not terminal.composer.empty or terminal.composer.menu.searching:
            terminal.composer.clear()
        elif terminal.session.busy or self._twice("ctrl+c", _("Press Ctrl+C again to exit")):
            terminal.quit()

    def _exit(self) -> None:
        field = self._terminal.field
        if field.buffer.text:
            field.buffer.delete(field.unit_after())
        elif self._twice("ctrl+d", _("Press Ctrl+D again to exit")):
            self._terminal.quit()

    def _twice(self, key: str, hint: str = "") -> bool:
        (last, at), now = self._pressed, time.monotonic()
        again = last == key and now - at < TWICE_SECONDS
        self._pressed = ("", 0.0) if again else (key, now)
        self._terminal.flash("" if again else hint, TWICE_SECONDS)
        return again

    def _cycle_mode(self) -> None:
        if (terminal := self._terminal).ready:
            terminal.session.send(Configure(MODE, next_mode(terminal.ctx)))

    async def _toggle_bypass(self) -> None:
        if not self._terminal.ready:
            return
        ctx, mode = self._terminal.ctx, "bypassPermissions"
        if current_mode(ctx).name == mode:
            mode = mode_before(ctx)
        else:
            text = _("Commands and edits will run without asking. Your deny rules still hold.")
            choices = Choice("no", _("Keep asking")), Choice("yes", _("Bypass for this session"))
            answer = await ctx.ask(Question(text, choices, _("Bypass approvals?")))
            if not answer or answer.choices != ("yes",):
                return
        self._terminal.session.send(Configure(MODE, mode))

    def _toggle_todos(self) -> None:
        self._terminal.shows_todos ^= True

    def _toggle_help(self) -> None:
        self._terminal.composer.shows_keys ^= True
