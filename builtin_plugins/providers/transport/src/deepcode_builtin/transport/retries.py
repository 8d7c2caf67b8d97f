"""Decides whether, and when, a request that failed on its way is sent again."""

import random

from deepcode_sdk import ModelError, Retry
from deepcode_sdk.chat_link import KeyRenewed, LinkError

FIRST_DELAY_SECONDS = 0.5
MAX_DELAY_SECONDS = 30
MAX_RETRY_AFTER_SECONDS = 300


def advise(error: ModelError, attempt: int, retries: int) -> Retry | None:
    attempts = retries + 1
    if isinstance(error, KeyRenewed):
        return Retry(0, max(attempts, attempt + 1))
    if isinstance(error, LinkError):
        attempts = min(attempts, error.attempts)
    if error.kind not in ("busy", "network", "stream") or attempt >= attempts:
        return None
    if error.retry_after is not None:
        return Retry(min(error.retry_after, MAX_RETRY_AFTER_SECONDS), attempts)
    delay = min(FIRST_DELAY_SECONDS * 2 ** (attempt - 1), MAX_DELAY_SECONDS)
    # Sub-agents that were refused together must not all come back together.
    return Retry(round(delay * random.uniform(0.75, 1), 2), attempts)
