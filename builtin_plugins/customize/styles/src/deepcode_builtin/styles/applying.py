"""Finds the style in force, and puts it among the sections of the system prompt."""

from deepcode_builtin.styles import KEY
from deepcode_sdk import Context, DeepCodeError, Section
from deepcode_sdk.components import Bundle, Component, Found, find
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import prompt_file

_ = translator(__file__)
BUILT_IN = ("default", "concise", "explanatory", "learning", "proactive")
_HEADING = "Output style. Where it differs from the above on how to answer, follow it."


def custom(ctx: Context) -> Found:
    return find(ctx.settings, "output-styles", ctx.registry.all(Bundle).values())


def named(found: Found, name: str) -> Component | str | None:
    """The style with this name or file name, in any capitals. A built-in one is just its name."""
    name = name.strip().lower()
    files = (s for s in found.loaded if name in (s.name.lower(), s.path.stem.lower()))
    return next(files, name if name in BUILT_IN else None)


def forced(found: Found) -> Component | None:
    return next((s for s in found.loaded if s.bundle and s.head.flag("force-for-plugin")), None)


def styled(ctx: Context, sections: tuple[Section, ...]) -> tuple[Section, ...] | None:
    found, name = custom(ctx), ctx.settings[KEY] or "default"
    style = forced(found) or named(found, name)
    if style == "default":
        return None
    try:
        if style is None:
            raise DeepCodeError(_("There is no output style {name}.").format(name=name))
        if isinstance(style, str):
            text = prompt_file(__file__, f"{style}.md")
        else:
            document = style.read()
            text = document.body
            if not document.flag("keep-coding-instructions"):
                sections = tuple(section for section in sections if section.name != "coding")
    except DeepCodeError as error:
        ctx.notify(
            _("{error} The default is used; see /output-style.").format(error=error), "warning"
        )
        return None
    added = (*sections, Section("output style", f"{_HEADING}\n\n{text}"))
    return tuple(sorted(added, key=lambda section: section.order))
