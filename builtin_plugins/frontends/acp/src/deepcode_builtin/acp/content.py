"""Turns what an editor sends into a message and server entries."""

import base64
import os
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from acp import schema
from deepcode_builtin.acp.client import Json
from deepcode_sdk import Context, DeepCodeError, Image, images
from deepcode_sdk.i18n import translator
from deepcode_sdk.mentions import spelled
from deepcode_sdk.permissions import Permissions
from deepcode_sdk.protocol import Steer
from deepcode_sdk.text import clean

_ = translator(__file__)
MAX_ATTACHED_CHARS = 400_000


class Said(NamedTuple):
    """`attached` texts stay out of the message, where an `@` or `!` of theirs would be obeyed."""

    message: Steer
    attached: tuple[str, ...]


def said(ctx: Context, blocks: Sequence[Any]) -> Said:
    words, attached, pictures = list[str](), list[str](), list[Image]()
    for block in blocks:
        match block:
            case schema.TextContentBlock() if _for_model(block):
                attached.append(_capped(block.text))
            case schema.TextContentBlock():
                words.append(block.text)
            case schema.ImageContentBlock():
                pictures.append(_picture(block.data, _("The image")))
            case schema.ResourceContentBlock():
                path, lines = _place(block.uri)
                words.append(spelled(_label(ctx, path)) + lines if path else block.uri)
            case schema.EmbeddedResourceContentBlock(resource=resource):
                path, lines = _place(resource.uri)
                words.append(name := _label(ctx, path) + lines if path else resource.uri)
                if path and (rules := ctx.find(Permissions)) and not rules.readable(path):
                    text = _("A permission rule keeps {name} from the model.")
                    ctx.notify(text.format(name=name), "warning")
                elif isinstance(resource, schema.TextResourceContents):
                    attached.append(f"The user attached {name}:\n{_capped(resource.text)}")
                else:
                    pictures.append(_picture(resource.blob, name))
            case _:
                raise DeepCodeError(_("DeepCode takes text, files and images, but no audio."))
    text = ""
    for word in words:
        text += word if not text or text[-1].isspace() or word[:1].isspace() else f" {word}"
    if not (text := clean(text).strip()) and not pictures:
        raise DeepCodeError(_("The message is empty."))
    # A person's text is split only by mentions. Two texts in a row were put together by a program.
    plain = [isinstance(b, schema.TextContentBlock) and not _for_model(b) for b in blocks]
    typed = not any(map(all, pairwise(plain)))
    return Said(Steer(text or "[Image]", tuple(pictures), typed), tuple(attached))


def server_entry(server: Any) -> Json:
    """An MCP server of the editor's, as `.mcp.json` would have it."""
    if isinstance(server, schema.McpServerStdio):
        variables = {variable.name: variable.value for variable in server.env}
        return {"command": server.command, "args": server.args, "env": variables}
    if isinstance(server, schema.HttpMcpServer | schema.SseMcpServer):
        headers = {header.name: header.value for header in server.headers}
        return {"type": server.type, "url": server.url, "headers": headers}
    raise DeepCodeError(_("Only stdio, HTTP and SSE servers can be used."))


def _for_model(block: schema.TextContentBlock) -> bool:
    return bool(block.annotations and block.annotations.audience == ["assistant"])


def _place(uri: str) -> tuple[str, str]:
    """The path of a `file:` address, and its lines as `#L3-5`."""
    try:
        parts = urlsplit(uri)
    except ValueError:
        return "", ""
    if parts.scheme != "file" or parts.netloc not in ("", "localhost") or "%00" in parts.path:
        return "", ""
    lines = re.fullmatch(r"L?(\d+)(?:[-:]L?(\d+))?", parts.fragment)
    span = "-".join(dict.fromkeys(filter(None, lines.groups()))) if lines else ""
    return unquote(parts.path), span and f"#L{span}"


def _label(ctx: Context, path: str) -> str:
    return os.path.normpath(path).removeprefix(f"{ctx.cwd}/")


def _picture(data: str, name: str) -> Image:
    try:
        return images.prepare(base64.b64decode(data), name)
    except ValueError:
        raise DeepCodeError(_("{name} is not valid base64.").format(name=name)) from None


def _capped(text: str) -> str:
    cut = "\n[The rest was cut. Read the file for more.]" * (len(text) > MAX_ATTACHED_CHARS)
    return clean(text[:MAX_ATTACHED_CHARS]) + cut
