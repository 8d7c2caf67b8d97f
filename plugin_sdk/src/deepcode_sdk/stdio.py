"""Keeps stdout for a protocol, whatever plugins and their child processes print."""

import os
from typing import BinaryIO

__all__ = ["claim_stdout"]


def claim_stdout() -> BinaryIO:
    """The real stdout, for the caller alone and for the rest of the process. All else that is
    written to it goes to stderr, as does text that still waits in the buffer of `sys.stdout`."""
    real = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return real
