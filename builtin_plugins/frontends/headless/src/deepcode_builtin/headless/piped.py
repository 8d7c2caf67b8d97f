"""Joins what is piped in to the prompt, without waiting for a pipe that nobody writes to."""

import codecs
import os
import select
from collections.abc import Mapping
from typing import Any

from deepcode_builtin.headless.output import warn
from deepcode_sdk import DeepCodeError
from deepcode_sdk.i18n import translator

_ = translator(__file__)
MAX_BYTES = 10_000_000
FIRST_BYTE_SECONDS = 3


def whole_prompt(options: Mapping[str, Any]) -> str:
    prompt: str = "" if options["prompt"] == "-" else options["prompt"]
    piped = _decoded(_read(patient="stdin" in options or not prompt.strip()))
    if not (parts := [part for part in (prompt, piped.rstrip()) if part.strip()]):
        raise DeepCodeError(_('There is no prompt. Pipe one in, or run: deepcode -p "your task"'))
    return "\n\n".join(parts)


def _read(patient: bool) -> bytes:
    data = bytearray()
    try:
        if os.isatty(0):
            return b""
        if not select.select([0], [], [], None if patient else FIRST_BYTE_SECONDS)[0]:
            note = _("Nothing came on stdin in {n} s. To wait, add --stdin; to skip, < /dev/null.")
            warn(note.format(n=FIRST_BYTE_SECONDS))
            return b""
        # The wait before each read is for a descriptor that its writer left non-blocking.
        while len(data) <= MAX_BYTES and select.select([0], [], [])[0]:
            if not (chunk := os.read(0, 1 << 16)):
                break
            data += chunk
    except OSError:
        return b""  # stdin is closed, or is open only for writing, as under nohup
    if len(data) > MAX_BYTES:
        problem = _("More than {n} MB was piped in. Save it in a file, and name that instead.")
        raise DeepCodeError(problem.format(n=MAX_BYTES // 1_000_000))
    return bytes(data)


def _decoded(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    text = data.decode("utf-8-sig", "replace")
    # A few bad bytes are damage to UTF-8, as from `head -c`; many are another encoding.
    wide = len(text) - len(text.encode("ascii", "ignore"))
    if text.count("\ufffd") * 4 > wide:
        try:
            return data.decode("gb18030")
        except UnicodeDecodeError:
            pass
    return text
