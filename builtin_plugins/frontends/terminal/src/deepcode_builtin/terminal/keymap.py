"""Which keystrokes run which action: the defaults, changed by the user's `keybindings.json`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from prompt_toolkit.keys import ALL_KEYS

from deepcode_builtin.terminal.keyboard import ESC
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.storage import parse, read_text

_ = translator(__file__)

Strokes = tuple[str, ...]
_CONTEXTS = ("global", "chat")
_NAMES = {"enter": "c-m", "return": "c-m", "tab": "c-i", "backspace": "c-h", "space": " "}
_NAMES |= {"esc": ESC.value, "escape": ESC.value, "del": "delete"}
_MODIFIERS = {"ctrl": "c", "control": "c", "shift": "s"}
_MODIFIERS |= dict.fromkeys(("alt", "opt", "option", "meta"), "alt")
# What terminals send for these is what they send for another key.
_SAME = {"s-enter": "c-j", "c-enter": "c-j", "c-space": "c-@", "c--": "c-_", "c-/": "c-_"}


def strokes(written: str) -> Strokes:
    """prompt-toolkit's names for `ctrl+x ctrl+e`. Raises `ValueError` if there are none."""
    keys: list[str] = []
    for stroke in written.split() or [written]:
        *words, key = stroke.replace("++", "+plus").split("+")
        held = {_MODIFIERS.get(word.lower(), "?") for word in words}
        key = "+" if key == "plus" else key.lower() if words or len(key) > 1 else key
        keys += ["escape"] * ("alt" in held)
        name = "-".join([*sorted(held - {"alt"}), key])
        if held - {"alt"} == {"s"} and len(key) == 1:
            name = key.upper()
        keys.append(name := _SAME.get(name) or _NAMES.get(name, name))
        if len(name) != 1 and name not in ALL_KEYS:
            raise ValueError(_("a terminal has no key {key}").format(key=stroke))
    return tuple(keys)


def keymap(ctx: Context, defaults: Mapping[str, tuple[str, ...]]) -> dict[Strokes, tuple[str, str]]:
    """Each bound keystroke, with its action's name and its spelling."""
    bound: dict[Strokes, tuple[str, str]] = {}

    def bind(written: str, action: Any, source: str) -> None:
        try:
            keys = strokes(written)
            if action is None:
                bound.pop(keys, None)
            elif isinstance(action, str) and (action in defaults or action.startswith("command:")):
                bound[keys] = action, written
            else:
                raise ValueError(_("there is no action {name}").format(name=action))
        except ValueError as error:
            if source:
                ctx.notify(f"{source}: {error}", "warning")

    for action, spellings in defaults.items():
        for written in spellings:
            bind(written, action, action)
    theirs, ours = Path.home() / ".claude/keybindings.json", ctx.home / "keybindings.json"
    for path in [theirs, ours] if ctx.settings["compat.claude"] else [ours]:
        try:
            source = str(path) if path == ours else ""  # Claude Code has more actions and contexts
            for context, written, action in _read(path):
                if context.strip().lower() in _CONTEXTS:
                    bind(written, action, source)
                elif source:
                    problem = _("{path}: the context {name} was skipped. Use Chat or Global.")
                    ctx.notify(problem.format(path=path, name=context), "warning")
        except DeepCodeError as error:
            ctx.notify(str(error), "warning")
    return bound


def _read(path: Path) -> Iterator[tuple[str, str, Any]]:
    if not (document := parse(read_text(path) or "{}", str(path))):
        return
    try:
        for block in document["bindings"]:
            for written, action in block["bindings"].items():
                yield str(block.get("context", "Chat")), written, action
    except (KeyError, TypeError, AttributeError):
        form = '{"bindings": [{"context": "Chat", "bindings": {"ctrl+e": "chat:newline"}}]}'
        problem = _("{path} must have this form: {form}")
        raise DeepCodeError(problem.format(path=path, form=form)) from None
