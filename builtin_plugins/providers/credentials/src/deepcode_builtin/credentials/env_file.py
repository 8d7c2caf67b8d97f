"""Reads a `.env` file."""

import io
from collections.abc import Callable
from pathlib import Path

from dotenv.parser import parse_stream

from deepcode_sdk.i18n import translator
from deepcode_sdk.storage import read_text

_ = translator(__file__)


def read(path: Path, warn: Callable[[str], None]) -> dict[str, str]:
    """Its variables. A line that is wrong is named by its number: its text may be a key."""
    values = {}
    for binding in parse_stream(io.StringIO(read_text(path) or "")):
        if binding.key and binding.value is not None:
            values[binding.key] = binding.value.strip()
        elif binding.error or binding.key:
            text = binding.original.string
            line = binding.original.line + text[: -len(text.lstrip())].count("\n")
            skipped = _("{path}:{line}: skipped, as it is not of the form NAME=value.")
            warn(skipped.format(path=path, line=line))
    return values
