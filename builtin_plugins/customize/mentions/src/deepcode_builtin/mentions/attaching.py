"""Reads what a prompt mentions, as the Read tool would and under the same rules."""

import asyncio
import os
from itertools import islice
from pathlib import Path

from attrs import evolve

from deepcode_sdk import Context, Prompt, ToolResult
from deepcode_sdk.files import Files
from deepcode_sdk.i18n import translator
from deepcode_sdk.mentions import Mention, mentions
from deepcode_sdk.permissions import Permissions

_ = translator(__file__)
MAX_SIGNS = 2_000
MAX_ATTACHMENTS = 50
MAX_TOTAL_CHARS = 1_000_000
MAX_LISTED = 200


async def attach(ctx: Context, prompt: Prompt) -> Prompt:
    files, permissions = ctx.find(Files), ctx.find(Permissions)
    if files is None or permissions is None or "Read" not in ctx.tools:
        return prompt

    def path_of(name: str) -> Path:
        return Path(os.path.normpath(ctx.cwd / os.path.expanduser(name.replace("\0", "?"))))

    found = mentions(prompt.text, lambda name: os.path.exists(path_of(name)))
    count = 0
    for mention in dict.fromkeys(islice(found, MAX_SIGNS)):
        path = path_of(mention.name)
        if not mention.exists:
            if prompt.typed and "/" in mention.name.strip("/") and os.path.isdir(path.parent):
                _skip(ctx, mention, _("There is no such file."))
        elif count >= MAX_ATTACHMENTS or sum(map(len, prompt.context)) > MAX_TOTAL_CHARS:
            _skip(ctx, mention, _("The message is full; the model can read the rest by itself."))
            break
        elif reason := _obstacle(permissions, path, prompt.typed):
            _skip(ctx, mention, reason)
        elif (result := await _read(ctx, mention, path, prompt.typed)).is_error:
            _skip(ctx, mention, result.text)
        else:
            text = f"The user attached {files.label(path)}:\n{result.text}"
            images, count = (*prompt.images, *result.images), count + 1
            prompt = evolve(prompt, context=(*prompt.context, text), images=images)
    return prompt


def _obstacle(permissions: Permissions, path: Path, typed: bool) -> str:
    """Piped text may mention anything. That must neither leak a file nor count as a denied call."""
    real = Path(os.path.realpath(path))
    if not permissions.readable(path):
        return _("A permission rule keeps it from the model.")
    if not typed and not any(map(real.is_relative_to, permissions.folders())):
        return _("It is outside the working folders. Add its folder with --add-dir.")
    return ""


async def _read(ctx: Context, mention: Mention, path: Path, typed: bool) -> ToolResult:
    if path.is_dir():
        return ToolResult(await _listing(ctx, path))
    if typed and not any(sign in str(path) for sign in "*?[]{}\\"):
        # To name a file is to approve reading it, wherever it is.
        names = {str(path), os.path.realpath(path)}
        ctx.get(Permissions).grant([f"Read(/{name})" for name in names], until="turn")
    lines = {"offset": mention.first, "limit": mention.last - mention.first + 1}
    arguments = {"file_path": ctx.get(Files).label(path), **(lines if mention.first else {})}
    return await ctx.call("Read", arguments, origin="mention")


async def _listing(ctx: Context, folder: Path) -> str:
    permissions, walk = ctx.get(Permissions), ctx.get(Files).walk(folder)
    names = await asyncio.to_thread(lambda: list(islice(walk, 50 * MAX_LISTED)))
    names.sort(key=lambda name: (name.count("/"), name))
    visible = (name for name in names if permissions.readable(folder / name))
    shown = sorted(islice(visible, MAX_LISTED))
    more = ["[There are more. Glob lists them.]"] if next(visible, None) else []
    return "\n".join(["It is a folder with these files:", *(shown or ["(none)"]), *more])


def _skip(ctx: Context, mention: Mention, reason: str) -> None:
    ctx.notify(_("@{name} is not attached. {reason}").format(name=mention.name, reason=reason))
