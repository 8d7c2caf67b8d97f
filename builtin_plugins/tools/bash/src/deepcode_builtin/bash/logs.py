"""Names the files that hold long output, and clears old ones away."""

import os
import time
from contextlib import suppress
from pathlib import Path

from deepcode_sdk import Context

MAX_AGE_SECONDS = 7 * 24 * 3600
MAX_TOTAL_BYTES = 512_000_000


def new_log(ctx: Context) -> Path:
    return ctx.scratch / f"bash-{os.urandom(4).hex()}.log"


def prune(newest: Path) -> None:
    """Keep the logs of this session and of those beside it within the limits."""
    total, oldest = 0, time.time() - MAX_AGE_SECONDS
    with suppress(OSError):  # another session may be pruning too
        found = {path: path.stat() for path in newest.parent.parent.glob("*/bash-*.log")}
        for path, status in sorted(found.items(), key=lambda item: -item[1].st_mtime):
            total += status.st_size
            if path != newest and (total > MAX_TOTAL_BYTES or status.st_mtime < oldest):
                path.unlink()
