"""Shows the output of the user's status line command."""

from collections.abc import Iterable

from deepcode_sdk import Context, Setting, Settings, StatusLine, hookimpl
from deepcode_sdk.trust import Item, ProjectFiles


@hookimpl
def deepcode_settings() -> list[Setting]:
    about = 'A command whose output joins the status line: {"command": "…"}.'
    pace = "The least time between two runs of the status line command."
    return [
        Setting("statusLine", (dict, str), None, about, claude=True),
        Setting("statusLineDebounceMs", int, 300, pace, ("DEEPCODE_STATUS_LINE_DEBOUNCE_MS",)),
    ]


@hookimpl
def deepcode_statuslines() -> list[StatusLine]:
    return [StatusLine("command", _render)]


@hookimpl
def deepcode_contributions() -> list[ProjectFiles]:
    return [ProjectFiles("statusline", _scripts)]


async def _render(ctx: Context) -> str:
    from deepcode_sdk.components import Bundle

    if not ctx.settings["statusLine"] and not ctx.registry.all(Bundle):
        return ""
    from deepcode_builtin.statusline.line import render

    return await render(ctx)


def _scripts(settings: Settings) -> Iterable[Item]:
    for layer in settings.layers:
        if layer.in_project and (written := layer.find("statusLine")):
            from deepcode_sdk.user_scripts import script_items

            text = written.get("command") if isinstance(written, dict) else written
            yield from script_items(settings.project, str(text))
