"""How plugins teach Read another kind of file, and the service that reads PDFs."""

import json
import sys
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from deepcode_kernel.context import Context
from deepcode_kernel.errors import ToolError
from deepcode_kernel.values import Image, ToolResult
from deepcode_sdk.files import Document

__all__ = ["Malformed", "Pdf", "PdfPage", "PdfText", "Reader", "Reading", "convert"]

CONVERT_SECONDS = 30
_MAX_CONVERTED_BYTES = 100_000_000


class Reading(NamedTuple):
    """A call of Read. `document` is `None` for a binary file. `offset` and `limit` are 0, and
    `pages` is empty, when they were not given."""

    path: Path
    data: bytes
    document: Document | None
    offset: int
    limit: int
    pages: str


class Reader(NamedTuple):
    """A contribution: the first one that `accepts` a file's path and content shows it for Read.
    Call `Files.show` in `read` if the model may then change the file."""

    name: str
    accepts: Callable[[Path, bytes], bool]
    read: Callable[[Context, Reading], Awaitable[ToolResult]]


class Malformed(ToolError):
    """A file is not what its name says. If it is text, Read shows its lines, with this message."""


class PdfPage(NamedTuple):
    """A page, numbered from 1. `picture` shows one that has content but no text, such as a scan."""

    number: int
    text: str
    picture: Image | None = None


class PdfText(NamedTuple):
    """Some pages of a PDF that has `total`."""

    total: int
    pages: Sequence[PdfPage]


class Pdf(Protocol):
    """Reads PDFs. It may be absent: use `ctx.find(Pdf)`."""

    async def text(
        self, data: bytes, name: str, pages: Sequence[int], chars: int, pictures: int = 0
    ) -> PdfText:
        """Those of `pages` that exist, in the order given. It stops early once it has `chars`
        characters, before a picture beyond the first `pictures`, or when time runs out.
        Raises `ToolError`, with `name` in it, for a damaged or locked file."""


async def convert(ctx: Context, script: Path, data: bytes, name: str, **options: Any) -> Any:
    """Parse `data` in a process of its own, which can crash, run out of time or be cancelled at no
    harm. The Python `script` gets `data` on stdin and `options` as a JSON argument. It prints JSON,
    which is returned, or exits with a reason, which is raised as a `ToolError` about `name`."""
    from deepcode_sdk.shell import Command, Shell

    # Far from the project, whose modules a relative PYTHONPATH would otherwise offer.
    command = Command([sys.executable, "-P", str(script), json.dumps(options)], Path("/"))
    ran = await ctx.get(Shell).run(
        command, input=data, timeout=CONVERT_SECONDS, limit=_MAX_CONVERTED_BYTES
    )
    if ran.stopped:
        raise ToolError(f"{name} cannot be read: it takes more than {CONVERT_SECONDS} s to parse.")
    if ran.code or ran.omitted:
        reason = ran.stderr.strip().rpartition("\n")[2][:300] or "the parser gave up on it."
        raise ToolError(f"{name} cannot be read: {reason}")
    return json.loads(ran.stdout)
