"""Runs the heavy steps in a process of their own.

It can be stopped at once, gives its memory back, and takes nothing along if a bad model crashes it.
"""

import asyncio
import sys
from contextlib import suppress
from subprocess import PIPE

from deepcode_sdk import DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import gist

_ = translator(__file__)
MAX_SECONDS = 1_800


async def run(module: str, *arguments: str, data: bytes = b"") -> str:
    """What a module of this package prints."""
    command = sys.executable, "-P", "-m", f"{__package__}.{module}", *arguments
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=PIPE)
    output, complaint = b"", b"timed out"
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(MAX_SECONDS):
                output, complaint = await process.communicate(data)
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode:
        last = "".join(complaint.decode(errors="replace").strip().splitlines()[-1:])
        why = gist(last, 300) if process.returncode == 1 else f"exit code {process.returncode}"
        raise DeepCodeError(_("The speech model failed: {why}").format(why=why))
    return output.decode(errors="replace")
