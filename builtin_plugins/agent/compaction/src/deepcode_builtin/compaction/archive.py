"""Saves what a compaction takes out, as text that the model can search and read."""

from collections.abc import Sequence
from pathlib import Path

from deepcode_sdk import Context, Message
from deepcode_sdk.storage import write_atomically

HEADER = "DeepCode archive, version 1: the messages that a compaction cut or removed.\n"


def path(ctx: Context) -> Path:
    """The file for the compaction that ends the present epoch."""
    return ctx.scratch / "archive" / f"{ctx.log.epoch_id[:8]}.txt"


def label(message: Message) -> str:
    """What to search for, to find a message in its archive."""
    return f"#{message.id[-8:]}"


def save(ctx: Context, new: Sequence[Message]) -> None:
    """Save the messages that `new` lacks or has in another form, with the calls behind results."""
    kept = {message.id: message for message in new}
    entries, calls = [HEADER], dict[str, str]()
    for message in ctx.log.messages:
        calls |= {call.id: f"{call.name} {call.arguments}" for call in message.calls}
        if kept.get(message.id) != message:
            heading = f"=== {label(message)} {message.source or message.role}"
            parts = heading, calls.get(message.call_id), message.reasoning, message.text
            entries.append("\n".join(filter(None, parts)) + "\n")
    write_atomically(path(ctx), "\n".join(entries).encode())
