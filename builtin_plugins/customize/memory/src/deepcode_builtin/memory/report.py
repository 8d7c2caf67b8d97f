"""Says what was loaded, from where, and what was cut or left out and why."""

from deepcode_builtin.memory.loading import Entry, Loader
from deepcode_builtin.memory.places import label
from deepcode_sdk import Context
from deepcode_sdk.context_window import short
from deepcode_sdk.doctor import Finding
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import estimate_tokens

_ = translator(__file__)


async def check(ctx: Context) -> list[Finding]:
    return [
        Finding(
            "warning" if entry.state in ("cut", "faulty", "outside") else "ok",
            f"{label(ctx, entry.source.path)}: {status(entry)}",
            source=str(entry.source.path),
        )
        for entry in Loader(ctx).entries
    ] or [Finding("ok", _("There are none. /memory starts a DEEPCODE.md."))]


def status(entry: Entry) -> str:
    if entry.state == "loaded":
        return entry.note or _("{n} tokens").format(n=short(estimate_tokens(entry.text)))
    if entry.state in ("cut", "waiting"):
        return entry.note
    return _("not loaded: {note}").format(note=entry.note)
