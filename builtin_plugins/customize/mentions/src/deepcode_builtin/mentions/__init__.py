"""Attaches `@files` and long texts to a prompt, and runs the user's own `!commands`."""

from deepcode_sdk import Context, Prompt, Setting, hookimpl, lazy
from deepcode_sdk.composer import Trigger
from deepcode_sdk.i18n import translator

_ = translator(__file__)
_LIMIT = "attachTextOverKB"


@hookimpl
def deepcode_settings() -> list[Setting]:
    about = "A longer message in an interactive session is saved as a file to read; 0 for never."
    return [Setting(_LIMIT, int, 100, about)]


@hookimpl
def deepcode_contributions() -> list[Trigger]:
    return [
        Trigger(
            "@", _("Attach a file or folder"), lazy("deepcode_builtin.mentions.fuzzy:complete")
        ),
        Trigger("!", _("Run a shell command yourself"), leading=True),
    ]


@hookimpl
async def deepcode_user_input(ctx: Context, prompt: Prompt) -> Prompt | None:
    if ctx.parent or prompt.handled or prompt.verbatim:
        return None
    if prompt.typed and prompt.text.startswith("!") and not prompt.text.startswith("!["):
        from deepcode_builtin.mentions.own_command import run

        return await run(ctx, prompt)
    if ctx.interactive and 0 < ctx.settings[_LIMIT] * 1000 < _size(prompt.text):
        from deepcode_builtin.mentions.long_text import by_reference

        prompt = by_reference(ctx, prompt)
    if "@" in prompt.text:
        from deepcode_builtin.mentions.attaching import attach

        prompt = await attach(ctx, prompt)
    return prompt


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
