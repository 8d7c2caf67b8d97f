"""Saves a very long message as a file, and sends its two ends in its place."""

import os

from attrs import evolve

from deepcode_sdk import Context, Prompt
from deepcode_sdk.credentials import Credentials
from deepcode_sdk.i18n import translator
from deepcode_sdk.storage import write_atomically
from deepcode_sdk.text import clean

_ = translator(__file__)
END_CHARS = 4_000


def by_reference(ctx: Context, prompt: Prompt) -> Prompt:
    """The request itself nearly always stands before or after what was pasted."""
    if "Read" not in ctx.tools or len(prompt.text) <= 2 * END_CHARS:
        return prompt
    credentials = ctx.find(Credentials)
    text = clean(credentials.mask(prompt.text) if credentials else prompt.text)
    path = ctx.scratch / "attachments" / f"message-{os.urandom(4).hex()}.txt"
    write_atomically(path, data := text.encode())
    first = text.count("\n", 0, END_CHARS) + 1
    last = text.count("\n", 0, -END_CHARS) + 1
    gap = (
        f"[… lines {first}-{last} are left out here. The whole message ({len(data):,} bytes) is "
        f"saved in {path}. Read or Grep it for what you need. …]"
    )
    note = _("The message has {size:,} KB, so it is attached as a file: {path}")
    ctx.notify(note.format(size=len(data) // 1000, path=path))
    return evolve(prompt, text=f"{text[:END_CHARS]}\n{gap}\n{text[-END_CHARS:]}")
