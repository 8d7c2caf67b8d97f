"""Reads JSON with the slips that can have only one meaning. It never closes what was left open."""

import json
import re
from typing import Any, NoReturn

_SLIPS = r"""(?sx)
    "(?:[^"\\]++|\\.)*+"?
  | '(?P<single>[^'\\]*+)'
  | \b(?P<word>True|False|None)\b
  | (?P<comma>,)(?=\s*+[\]}])
"""
_WORDS = {"True": "true", "False": "false", "None": "null"}


def parse(text: str) -> Any:
    """Allows trailing commas, raw line breaks in strings, Python's literals and quotes, a code
    fence, and surplus closing brackets. Raises `ValueError` for anything else."""
    text = text.strip()
    if text.startswith("```") and text.endswith("```"):
        text = text.strip("`").removeprefix("json").strip()
    text = re.sub(_SLIPS, _corrected, text)
    try:
        value, end = json.JSONDecoder(strict=False, parse_constant=_refuse).raw_decode(text)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    if text[end:].strip("]}, \r\n" if isinstance(value, dict) else ""):
        raise ValueError("more follows the value")
    return value


def _corrected(match: re.Match[str]) -> str:
    if match["single"] is not None:
        return json.dumps(match["single"])
    return "" if match["comma"] else _WORDS.get(match["word"], match[0])


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is no JSON")
