"""Which files outside a project the user lets its instruction files bring in."""

import json
from collections.abc import Sequence
from pathlib import Path

from deepcode_sdk import Choice, Context, DeepCodeError, Display, Question
from deepcode_sdk.i18n import translator
from deepcode_sdk.storage import locked, project_folder, read_text, write_atomically

_ = translator(__file__)
_VERSION = 1


def given(ctx: Context, real: Path) -> bool:
    return bool(ctx.settings.options.get("trust")) or answers(ctx).get(str(real)) is True


def answers(ctx: Context) -> dict[str, bool]:
    """By real path. A file that cannot be understood allows nothing, and the user is asked anew."""
    try:
        stored = json.loads(read_text(_file(ctx)) or "")
        return dict(stored["files"]) if stored["version"] == _VERSION else {}
    except (DeepCodeError, ValueError, LookupError, TypeError):
        return {}


async def ask(ctx: Context, paths: Sequence[str]) -> bool | None:
    """Put the files to the user, and store the answer if there is one."""
    text = _(
        "This project's instruction files import or link to these files outside it. "
        "Send them to the model?"
    )
    choices = Choice("no", _("No")), Choice("yes", _("Yes, always in this project"))
    listing = Display("text", "\n".join(paths))
    answer = await ctx.ask(Question(text, choices, _("Files outside the project"), listing))
    if answer is None or not answer.choices:
        return None
    allowed = answer.choices == ("yes",)
    with locked(path := _file(ctx)):
        files = answers(ctx) | dict.fromkeys(paths, allowed)
        write_atomically(path, json.dumps({"version": _VERSION, "files": files}, indent=2).encode())
    return allowed


def _file(ctx: Context) -> Path:
    return project_folder(ctx.home, ctx.project) / "imports.json"
