"""How a DeepCode gives up an idle session: it makes a file, and another removes it."""

import os
import time
from contextlib import suppress
from pathlib import Path

from deepcode_builtin.store.logfile import InUseError, claim
from deepcode_sdk.storage import private_folder

WAIT_SECONDS = 10


class Offer:
    def __init__(self, log: Path) -> None:
        self._mark, self._made = _mark(log), False

    def renew(self, idle: bool) -> bool:
        """Returns whether it has been taken up."""
        taken = idle and self._made and not self._mark.exists()
        with suppress(OSError):  # then the session is simply not on offer
            if idle and not self._made:
                private_folder(self._mark.parent)
                self._mark.touch(0o600)
            elif self._made and not idle:
                self._mark.unlink(missing_ok=True)
            self._made = idle
        return taken


def take_up(log: Path) -> None:
    """If the session is on offer, wait for its lock to be free."""
    deadline = time.monotonic() + WAIT_SECONDS
    with suppress(OSError):
        _mark(log).unlink()
        while time.monotonic() < deadline:
            with suppress(InUseError):  # each attempt waits a little
                return os.close(claim(log))
    return None


def _mark(log: Path) -> Path:
    return log.with_suffix("") / "on-offer"
