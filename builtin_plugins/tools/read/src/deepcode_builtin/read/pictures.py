"""Shows the model a picture, whatever the file's name."""

import asyncio
from pathlib import Path

from deepcode_sdk import Context, ToolResult, images
from deepcode_sdk.documents import Reading
from deepcode_sdk.files import Files
from deepcode_sdk.i18n import translator

_ = translator(__file__)


def accepts(path: Path, data: bytes) -> bool:
    return images.media_type(data) is not None


async def show(ctx: Context, reading: Reading) -> ToolResult:
    label, size = ctx.get(Files).label(reading.path), len(reading.data)
    image = await asyncio.to_thread(images.prepare, reading.data, label)
    return ToolResult(
        f"{label} is an image ({size:,} bytes).",
        images=(image,),
        summary=_("image"),
        data={"type": "image", "file": {"type": image.media_type, "originalSize": size}},
    )
