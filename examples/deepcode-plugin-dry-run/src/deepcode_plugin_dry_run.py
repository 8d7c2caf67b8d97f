"""A model that costs nothing, and says what a request holds: `deepcode --model dry-run`."""

import json
from collections.abc import Callable

from deepcode_sdk import Epoch, Message, Model, Provider, Reply, Request, hookimpl, to_plain
from deepcode_sdk.protocol import Delta
from deepcode_sdk.text import estimate_tokens


class DryRun:
    """A `ModelClient`. A real one would post `request.encoded` to its service."""

    async def check(self) -> None:
        """It needs no key."""

    def encode(self, message: Message, epoch: Epoch) -> bytes:
        return json.dumps([message.source or message.role, message.text]).encode()

    async def complete(self, request: Request, on_delta: Callable[[Delta], None]) -> Reply:
        parts = [("system prompt", request.epoch.system)]
        parts += [(f"tool {spec.name}", json.dumps(to_plain(spec))) for spec in request.epoch.tools]
        parts += [json.loads(message) for message in request.encoded]
        sizes = [(name, estimate_tokens(text)) for name, text in parts]
        lines = [f"Nothing was sent. It would be about {sum(n for _, n in sizes):,} tokens:\n\n"]
        lines += [f"- {name}: {tokens:,}\n" for name, tokens in sizes]
        for line in lines:
            on_delta(Delta("text", line))
        return Reply("".join(lines))


@hookimpl
def deepcode_providers() -> list[Provider]:
    return [Provider("dry-run", (Model("dry-run", 1_000_000, 8_000),), lambda ctx: DryRun())]
