"""Finds the key in use."""

from deepcode_sdk import Context
from deepcode_sdk.credentials import Key


class Keeper:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    async def key(self) -> Key | None:
        sources = self._ctx.settings.sources("apiKey")
        return Key(sources[-1][0], sources[-1][1].name) if sources else None

    def mask(self, text: str) -> str:
        key = self._ctx.settings["apiKey"]
        return text.replace(key, "****") if key else text


def for_session(ctx: Context) -> Keeper:
    return Keeper(ctx)
