"""Keeps a file that the user attached, since a browser gives its bytes and not its path."""

import os
import re
from pathlib import Path

from deepcode_sdk.storage import write_atomically

MAX_NAME_BYTES = 200


def keep(scratch: Path, name: str, content: bytes) -> Path:
    """It goes when its session does. Two files of one name get a folder each."""
    plain = re.sub(r"[^\w.+=,-]", "_", name.rpartition("/")[2])
    plain = plain.encode()[-MAX_NAME_BYTES:].decode(errors="ignore")
    path = scratch / "attached" / os.urandom(3).hex() / (plain if plain.strip(".") else "file")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
    return path
