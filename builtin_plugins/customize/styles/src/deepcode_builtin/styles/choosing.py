"""`/output-style`, and the doctor's check."""

from deepcode_builtin.styles import KEY
from deepcode_builtin.styles.applying import custom, forced, named
from deepcode_sdk import Choice, Context, DeepCodeError, Display, Question
from deepcode_sdk.components import Found, findings
from deepcode_sdk.doctor import Finding
from deepcode_sdk.i18n import translator
from deepcode_sdk.settings_files import change_setting, settings_file
from deepcode_sdk.text import short_path
from deepcode_sdk.trust import own_change

_ = translator(__file__)


async def command(ctx: Context, arguments: str) -> Display | str | None:
    found, name = custom(ctx), arguments.strip()
    if imposed := forced(found):
        return _("A plugin sets the style to {name}. Disable it to choose.").format(
            name=imposed.name
        )
    styles = _described(found)
    if not name:
        now = _("The style is now {name}.").format(name=ctx.settings[KEY])
        if not ctx.interactive:
            return Display("table", now, rows=((_("Style"), _("Description")), *styles.items()))
        choices = [Choice(key, key, about) for key, about in styles.items()]
        # The one in force comes first, so that a stray Enter changes nothing.
        choices.sort(key=lambda choice: choice.id.lower() != ctx.settings[KEY].lower())
        answer = await ctx.ask(Question(now, tuple(choices), _("Output styles")))
        if not answer or not answer.choices:
            return None
        name = answer.choices[0]
    if (style := named(found, name)) is None:
        missing = _("There is no output style {name}.").format(name=name)
        raise DeepCodeError(
            f"{missing} {_('Choose from: {names}.').format(names=', '.join(styles))}"
        )
    if isinstance(style, str):
        return _save(ctx, style, local=False)
    return _save(ctx, style.name, local=style.scope == "project")


async def check(ctx: Context) -> list[Finding]:
    found, name = custom(ctx), ctx.settings[KEY] or "default"
    if named(found, name):
        return findings(found)
    missing = _("There is no output style {name}.").format(name=name)
    return [Finding("warning", missing, "/output-style"), *findings(found)]


def _save(ctx: Context, name: str, local: bool) -> str:
    """A project's own style, or a choice that its settings would override, is saved there."""
    local = local or any(layer.in_project for _value, layer in ctx.settings.sources(KEY))
    path = settings_file(ctx.settings, "local" if local else "user")
    with own_change(ctx.app, ctx.settings):
        change_setting(path, KEY, lambda old: name)
    ctx.configure(KEY, name)
    return _("The style is now {name}. Saved in {path}.").format(
        name=name, path=short_path(path, ctx.project)
    )


def _described(found: Found) -> dict[str, str]:
    built_in = {
        "default": _("Brief and direct"),
        "concise": _("The result, in as few words as will do"),
        "explanatory": _("Explains the reasons and the trade-offs as it works"),
        "learning": _("Builds the frame, and leaves the key lines to you"),
        "proactive": _("Works on without asking, points out risks, and suggests next steps"),
    }
    return built_in | {s.name: s.head.text("description") or s.head.body for s in found.loaded}
